# Cython takes the vectors for scalars, so it emits their arithmetic operators unchanged.

cdef extern from "simd.h" namespace "simd" nogil:
    enum:
        LANES
        DLANES
        REGISTERS

    ctypedef float vf
    ctypedef int vi
    ctypedef double vd

    ctypedef struct LeastTwo:
        vi first
        vi second

    vf load_f "simd::load<simd::vf>"(const void*)
    vi load_i "simd::load<simd::vi>"(const void*)
    vd load_d "simd::load<simd::vd>"(const void*)
    vf first_f "simd::load_first<simd::vf>"(const float*, Py_ssize_t)
    vd first_d "simd::load_first<simd::vd>"(const double*, Py_ssize_t)
    vi load_narrowed(const Py_ssize_t*)
    vf first_bytes(const unsigned char*, Py_ssize_t)
    void store_f "simd::store"(void*, vf)
    void store_i "simd::store"(void*, vi)
    void store_d "simd::store"(void*, vd)
    vf splat_f "simd::splat<simd::vf, float>"(float)
    vi splat_i "simd::splat<simd::vi, int>"(int)
    vd splat_d "simd::splat<simd::vd, double>"(double)
    vf min_f "simd::min"(vf, vf)
    vi min_i "simd::min"(vi, vi)
    vd min_d "simd::min"(vd, vd)
    vf max_f "simd::max"(vf, vf)
    vi max_i "simd::max"(vi, vi)
    vd max_d "simd::max"(vd, vd)
    vf abs_f "simd::abs"(vf)
    vd abs_d "simd::abs"(vd)
    vf fma_f "simd::fma"(vf, vf, vf)
    vd fma_d "simd::fma"(vd, vd, vd)
    vf sqrt_f "simd::sqrt"(vf)
    vd sqrt_d "simd::sqrt"(vd)
    vi where_less_i "simd::where_less"(vi, vi, vi, vi)
    vi where_less_fi "simd::where_less"(vf, vf, vi, vi)
    vd where_less_d "simd::where_less"(vd, vd, vd, vd)
    vf where_equal_f "simd::where_equal"(vi, vi, vf, vf)
    unsigned at_most_f "simd::at_most"(vf, vf)
    unsigned at_most_d "simd::at_most"(vd, vd)

    unsigned differ(vi, vi)
    int list_bits(int*, unsigned, int)
    int lowest_bit(unsigned)
    vi iota()
    vi look_up(const void*, Py_ssize_t, const int*)
    vi choose(unsigned, vi, vi)
    vi bits_of(vf)
    vf from_bits(vi)
    vf to_float(vi)
    vf narrow(vd, vd)
    vi dot_pairs(vi, vi, vi)
    void store_ints(int*, vd)
    void store_floats(float*, vd)
    void store_shorts(void*, vi)
    void prefetch(const void*)
    vf fold_sums(const vf*)
    vf fold_maxima(const vf*)
    LeastTwo fold_least_two(const LeastTwo*)
    double total(vd)
    double least(vd)
    double greatest(vd)

    vd load_widened(const float*)
    vd load_spaced "simd::load_widened"(...)  # a pointer to any type, and the step
    vd low_half(vf)
    vd low_half_i "simd::low_half"(vi)
    vd high_half(vf)
    vd high_half_i "simd::high_half"(vi)
    vi truncated(vf)
    void transpose(vd*)
    void transpose_f "simd::transpose"(vf*)
    void prefetch_far(const void*)
