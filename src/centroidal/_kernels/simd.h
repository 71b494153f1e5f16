// Vector primitives at the width of the instruction set being compiled. Operators come from the
// GCC/Clang vector extensions; an intrinsic appears only where those fall short.
#pragma once
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <type_traits>
#include <utility>

#if defined(__AVX512F__)
#include <immintrin.h>
#define VECTOR_BYTES 64
#define X86(name) _mm512_##name
#elif defined(__AVX2__)
#include <immintrin.h>
#define VECTOR_BYTES 32
#define X86(name) _mm256_##name
#elif defined(__SSE2__)
#include <emmintrin.h>
#define VECTOR_BYTES 16
#define X86(name) _mm_##name
#elif defined(__aarch64__)
#include <arm_neon.h>
#define VECTOR_BYTES 16
#else
#define VECTOR_BYTES 16
#endif

// Tile shapes are constants only if `cdef inline` functions really are inlined.
#undef CYTHON_INLINE
#define CYTHON_INLINE inline __attribute__((always_inline))
#define PRIMITIVE static CYTHON_INLINE

namespace simd {

enum { LANES = VECTOR_BYTES / 4, DLANES = VECTOR_BYTES / 8 };
#if defined(__AVX512F__) || defined(__aarch64__)
enum { REGISTERS = 32 };
#else
enum { REGISTERS = 16 };
#endif

// A full register of floats, ints or doubles; then as many floats or ints as there are doubles.
typedef float vf __attribute__((vector_size(VECTOR_BYTES)));
typedef int32_t vi __attribute__((vector_size(VECTOR_BYTES)));
typedef double vd __attribute__((vector_size(VECTOR_BYTES)));
typedef float half_vf __attribute__((vector_size(VECTOR_BYTES / 2)));
typedef int32_t half_vi __attribute__((vector_size(VECTOR_BYTES / 2)));
typedef int16_t half_vs __attribute__((vector_size(VECTOR_BYTES / 2)));
typedef decltype(vd{} < vd{}) vl;
#ifdef X86
typedef long long native __attribute__((vector_size(VECTOR_BYTES)));
#endif

template <class V> PRIMITIVE V load(const void *from) { V v; std::memcpy(&v, from, sizeof v); return v; }
template <class V> PRIMITIVE void store(void *to, V v) { std::memcpy(to, &v, sizeof v); }
template <class V, class T> PRIMITIVE V splat(T x) { return x - V{}; }
template <class V> PRIMITIVE V min(V a, V b) { return a < b ? a : b; }
template <class V> PRIMITIVE V max(V a, V b) { return a > b ? a : b; }
template <class K, class V> PRIMITIVE V where_less(K a, K b, V yes, V no) { return a < b ? yes : no; }
template <class V> PRIMITIVE V where_equal(vi a, vi b, V yes, V no) { return a == b ? yes : no; }
PRIMITIVE vf abs(vf v) { return (vf)((vi)v & INT32_MAX); }
PRIMITIVE vd abs(vd v) { return (vd)((vl)v & INT64_MAX); }
PRIMITIVE vi bits_of(vf v) { return (vi)v; }
PRIMITIVE vf from_bits(vi v) { return (vf)v; }
PRIMITIVE vf to_float(vi v) { return __builtin_convertvector(v, vf); }
PRIMITIVE void store_ints(int32_t *to, vd v) { store(to, __builtin_convertvector(v, half_vi)); }
PRIMITIVE void store_floats(float *to, vd v) { store(to, __builtin_convertvector(v, half_vf)); }
PRIMITIVE void prefetch(const void *address) { __builtin_prefetch(address); }
PRIMITIVE int lowest_bit(unsigned mask) { return __builtin_ctz(mask); }

PRIMITIVE vi iota() {
    vi v{};
    for (int i = 0; i < LANES; ++i) v[i] = i;
    return v;
}

#ifdef __SSE2__
// GCC turns the ternary into a compare and a blend for floating-point lanes.
template <> CYTHON_INLINE vf min(vf a, vf b) { return X86(min_ps)(a, b); }
template <> CYTHON_INLINE vf max(vf a, vf b) { return X86(max_ps)(a, b); }
template <> CYTHON_INLINE vd min(vd a, vd b) { return X86(min_pd)(a, b); }
template <> CYTHON_INLINE vd max(vd a, vd b) { return X86(max_pd)(a, b); }
#endif

// a·b + c, rounded once where the CPU can.
#if defined(__FMA__)
PRIMITIVE vf fma(vf a, vf b, vf c) { return X86(fmadd_ps)(a, b, c); }
PRIMITIVE vd fma(vd a, vd b, vd c) { return X86(fmadd_pd)(a, b, c); }
#elif defined(__aarch64__)
PRIMITIVE vf fma(vf a, vf b, vf c) { return vfmaq_f32(c, a, b); }
PRIMITIVE vd fma(vd a, vd b, vd c) { return vfmaq_f64(c, a, b); }
#else
template <class V> PRIMITIVE V fma(V a, V b, V c) { return a * b + c; }
#endif

template <class V> PRIMITIVE V sqrt(V v) {
#ifdef X86
    if constexpr (sizeof v[0] == 4) return X86(sqrt_ps)(v);
    else return X86(sqrt_pd)(v);
#else
    for (unsigned i = 0; i < sizeof v / sizeof v[0]; ++i) v[i] = std::sqrt(v[i]);
    return v;
#endif
}

// Each lane holds two int16: sum + a.low·b.low + a.high·b.high.
PRIMITIVE vi dot_pairs(vi sum, vi a, vi b) {
#if defined(__AVX512VNNI__)
    // With the intrinsic, GCC 12 copies every accumulator on every step.
    __asm__("vpdpwssd %2, %1, %0" : "+v"(sum) : "v"(a), "v"(b));
    return sum;
#elif defined(X86)
    return sum + (vi)X86(madd_epi16)((native)a, (native)b);
#elif defined(__aarch64__)
    const int16x8_t x = (int16x8_t)a, y = (int16x8_t)b;
    return sum + (vi)vpaddq_s32(vmull_s16(vget_low_s16(x), vget_low_s16(y)), vmull_high_s16(x, y));
#else
    return sum + (a << 16 >> 16) * (b << 16 >> 16) + (a >> 16) * (b >> 16);
#endif
}

// The low 16 bits of each lane.
PRIMITIVE void store_shorts(void *to, vi v) { store(to, __builtin_convertvector(v, half_vs)); }

#if defined(__AVX512F__)
// Left to fuse a comparison with the widening of its mask, GCC 12 may spill 16 bits and reload 32.
template <class M> PRIMITIVE unsigned mask_bits(M mask) {
#ifndef __clang__
    __asm__("" : "+k"(mask));
#endif
    return mask;
}
#endif

// Bit i is set where a[i] <= b[i]; never where either is NaN.
template <class V> PRIMITIVE unsigned at_most(V a, V b) {
#if defined(__AVX512F__)
    if constexpr (sizeof a[0] == 4) return mask_bits(_mm512_cmp_ps_mask(a, b, _CMP_LE_OQ));
    else return mask_bits(_mm512_cmp_pd_mask(a, b, _CMP_LE_OQ));
#elif defined(X86)
    if constexpr (sizeof a[0] == 4) return X86(movemask_ps)((vf)(a <= b));
    else return X86(movemask_pd)((vd)(a <= b));
#else
    unsigned mask = 0;
    for (unsigned i = 0; i < sizeof a / sizeof a[0]; ++i) mask |= unsigned(a[i] <= b[i]) << i;
    return mask;
#endif
}

PRIMITIVE unsigned differ(vi a, vi b) {
#if defined(__AVX512F__)
    return mask_bits(_mm512_cmpneq_epi32_mask((native)a, (native)b));
#else
    return at_most(to_float(a != b), splat<vf>(-1.0f));
#endif
}

// Writes first + i for each set bit i and returns how many. May write up to LANES values.
PRIMITIVE int list_bits(int32_t *to, unsigned mask, int32_t first) {
#if defined(__AVX512F__)
    store(to, _mm512_maskz_compress_epi32(mask, (native)(iota() + first)));
    return __builtin_popcount(mask);
#else
    struct Table {
        int32_t positions[1 << LANES][LANES] = {};
        uint8_t counts[1 << LANES] = {};
        constexpr Table() {
            for (int m = 0; m < 1 << LANES; ++m)
                for (int i = 0; i < LANES; ++i)
                    if (m >> i & 1) positions[m][counts[m]++] = i;
        }
    };
    static constexpr Table table;
    store(to, load<vi>(table.positions[mask]) + first);
    return table.counts[mask];
#endif
}

// Lane i is table[index[i]], for a table of `size` 32-bit values that may be read one vector past its end.
PRIMITIVE vi look_up(const void *table, [[maybe_unused]] std::ptrdiff_t size, const int32_t *index) {
    const int32_t *values = static_cast<const int32_t *>(table);
#if defined(__AVX512F__)
    if (size <= 10 * LANES) {
        const native at = load<native>(index);
        native v = _mm512_permutexvar_epi32(at, load<native>(values));
        for (int start = LANES; start < size; start += LANES)
            v = _mm512_mask_permutexvar_epi32(v, _mm512_cmpge_epi32_mask(at, (native)splat<vi>(start)), at,
                                              load<native>(values + start));
        return (vi)v;
    }
#endif
    vi v{};
    for (int i = 0; i < LANES; ++i) v[i] = load<int32_t>(values + index[i]);
    return v;
}

// The first `count` lanes, and zeros. Memory beyond them is not touched.
template <class V, class T> PRIMITIVE V load_first(const T *from, std::ptrdiff_t count) {
    const int words = int(max<std::ptrdiff_t>(0, min<std::ptrdiff_t>(count * std::ptrdiff_t(sizeof(T) / 4), LANES)));
#if defined(__AVX512F__)
    return (V)_mm512_maskz_loadu_ps((1u << words) - 1, from);
#elif defined(__AVX2__)
    return (V)_mm256_maskload_ps(reinterpret_cast<const float *>(from), (native)(iota() < words));
#else
    V v{};
    for (int i = 0; i < words / int(sizeof(T) / 4); ++i) v[i] = from[i];
    return v;
#endif
}

// Up to LANES bytes as floats, in the same way.
PRIMITIVE vf first_bytes(const uint8_t *from, std::ptrdiff_t count) {
#if defined(__AVX512F__)
    const __m128i bytes = count >= LANES ? load<__m128i>(from) : _mm_maskz_loadu_epi8((1u << count) - 1, from);
    return to_float((vi)_mm512_cvtepu8_epi32(bytes));
#else
    uint64_t word = 0;
    if (count >= LANES) std::memcpy(&word, from, LANES);
    else while (count > 0) word = word << 8 | from[--count];
#ifdef __AVX2__
    return to_float((vi)_mm256_cvtepu8_epi32(_mm_cvtsi64_si128(word)));
#else
    return to_float(splat<vi>(int32_t(word)) >> 8 * iota() & 255);
#endif
#endif
}

// Lane i comes from `yes` if bit i is set.
PRIMITIVE vi choose(unsigned mask, vi yes, vi no) {
#if defined(__AVX512F__)
    return (vi)_mm512_mask_blend_epi32(mask, (native)no, (native)yes);
#else
    return (splat<vi>(1) << iota() & int32_t(mask)) == 0 ? no : yes;
#endif
}

template <int... I, class V> PRIMITIVE V shuffle(V a, V b) {
#ifdef __clang__
    return __builtin_shufflevector(a, b, I...);
#else
    return __builtin_shuffle(a, b, decltype(a < b){I...});
#endif
}

template <int... I> PRIMITIVE vf narrow(vd low, vd high, std::integer_sequence<int, I...>) {
    const half_vf a = __builtin_convertvector(low, half_vf), b = __builtin_convertvector(high, half_vf);
#if __has_builtin(__builtin_shufflevector)  // GCC has it from version 12
    return __builtin_shufflevector(a, b, I...);
#else
    return vf{(I < DLANES ? a : b)[I % DLANES]...};
#endif
}
PRIMITIVE vf narrow(vd low, vd high) { return narrow(low, high, std::make_integer_sequence<int, LANES>{}); }

// The low words of LANES 64-bit integers.
template <int... I> PRIMITIVE vi low_words(vi a, vi b, std::integer_sequence<int, I...>) {
    return shuffle<(2 * I + (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__))...>(a, b);
}
PRIMITIVE vi load_narrowed(const std::ptrdiff_t *from) {
    return low_words(load<vi>(from), load<vi>(from + DLANES), std::make_integer_sequence<int, LANES>{});
}

// One stage of a transpose: a and b trade alternate runs of S lanes.
template <int S, class V, int... I> PRIMITIVE void trade(V &a, V &b, std::integer_sequence<int, I...>) {
    constexpr int N = sizeof...(I);
    const V low = shuffle<(I & S ? N + I - S : I)...>(a, b);
    b = shuffle<(I & S ? N + I : I + S)...>(a, b);
    a = low;
}
template <int S, class V> PRIMITIVE void trade(V &a, V &b) {
    trade<S>(a, b, std::make_integer_sequence<int, sizeof a / sizeof a[0]>{});
}

// Folds each of LANES vectors across its lanes at once: lane i of the result comes from v[i].
template <int S = LANES / 2, int I = 0, class V, class Merge> PRIMITIVE V fold(const V *v, Merge merge) {
    constexpr int step = LANES / 2 / S;
    if constexpr (S == 1) {
        V a = v[I], b = v[I + step];
        trade<step>(a, b);
        return merge(a, b);
    } else {
        V a = fold<S / 2, I>(v, merge), b = fold<S / 2, I + step>(v, merge);
        trade<step>(a, b);
        return merge(a, b);
    }
}
PRIMITIVE vf fold_sums(const vf *v) { return fold(v, [](vf a, vf b) { return a + b; }); }
PRIMITIVE vf fold_maxima(const vf *v) { return fold(v, [](vf a, vf b) { return max(a, b); }); }

// The least and second least of the values seen, lane by lane.
struct LeastTwo { vi first, second; };
template <int S> PRIMITIVE void trade(LeastTwo &a, LeastTwo &b) {
    trade<S>(a.first, b.first);
    trade<S>(a.second, b.second);
}
PRIMITIVE LeastTwo fold_least_two(const LeastTwo *v) {
    return fold(v, [](LeastTwo a, LeastTwo b) {
        return LeastTwo{min(a.first, b.first), min(max(a.first, b.first), min(a.second, b.second))};
    });
}

// The same for the lanes of one vector of doubles.
template <int S = DLANES / 2, class Merge> PRIMITIVE double across(vd a, Merge merge) {
    vd b = a;
    trade<S>(a, b);
    if constexpr (S == 1) return merge(a, b)[0];
    else return across<S / 2>(merge(a, b), merge);
}
PRIMITIVE double total(vd v) { return across(v, [](vd a, vd b) { return a + b; }); }
PRIMITIVE double least(vd v) { return across(v, [](vd a, vd b) { return min(a, b); }); }
PRIMITIVE double greatest(vd v) { return across(v, [](vd a, vd b) { return max(a, b); }); }

// Floats or ints as doubles. GCC 12 would convert each half register in two more halves.
template <class H> PRIMITIVE vd widened(H half) {
#if defined(__AVX512F__)
    if constexpr (std::is_same_v<H, half_vf>) return _mm512_cvtps_pd(half);
    else return _mm512_cvtepi32_pd((__m256i)half);
#elif defined(__AVX2__)
    if constexpr (std::is_same_v<H, half_vf>) return _mm256_cvtps_pd(half);
    else return _mm256_cvtepi32_pd((__m128i)half);
#else
    return __builtin_convertvector(half, vd);
#endif
}
template <int FIRST, class V, int... I> PRIMITIVE vd widened_half(V v, std::integer_sequence<int, I...>) {
#if __has_builtin(__builtin_shufflevector)
    return widened(__builtin_shufflevector(v, v, (FIRST + I)...));
#else
    return widened(std::conditional_t<std::is_same_v<V, vf>, half_vf, half_vi>{v[FIRST + I]...});
#endif
}
template <class V> PRIMITIVE vd low_half(V v) { return widened_half<0>(v, std::make_integer_sequence<int, DLANES>{}); }
template <class V> PRIMITIVE vd high_half(V v) { return widened_half<DLANES>(v, std::make_integer_sequence<int, DLANES>{}); }

// Bytes or shorts as ints. GCC 12 would take ten steps.
template <class T, class V> PRIMITIVE half_vi as_ints(V v) {
#ifdef __AVX2__
    __m128i narrow{};
    store(&narrow, v);
    __m256i wide;
    if constexpr (sizeof(T) == 1) wide = std::is_signed_v<T> ? _mm256_cvtepi8_epi32(narrow) : _mm256_cvtepu8_epi32(narrow);
    else wide = std::is_signed_v<T> ? _mm256_cvtepi16_epi32(narrow) : _mm256_cvtepu16_epi32(narrow);
    return load<half_vi>(&wide);
#else
    return __builtin_convertvector(v, half_vi);
#endif
}

// DLANES numbers that lie `step` apart, as doubles.
template <class T, int... I>
PRIMITIVE vd load_widened(const T *from, std::ptrdiff_t step, std::integer_sequence<int, I...>) {
    if constexpr (sizeof(T) <= 2 || std::is_same_v<T, float> || std::is_same_v<T, int32_t> || std::is_same_v<T, double>) {
        typedef T V __attribute__((vector_size(DLANES * sizeof(T))));
        if (step == 1 || step == 2) {
            V v = load<V>(from);
            if (step == 2) v = shuffle<(2 * I + 2 * I / DLANES)...>(v, load<V>(from + DLANES - 1));
            if constexpr (sizeof(T) <= 2) return widened(as_ints<T>(v));
            else if constexpr (sizeof(T) == 4) return widened(v);
            else return v;
        }
    }
    return vd{double(from[I * step])...};
}
template <class T> PRIMITIVE vd load_widened(const T *from, std::ptrdiff_t step = 1) {
    return load_widened(from, step, std::make_integer_sequence<int, DLANES>{});
}
PRIMITIVE vi truncated(vf v) { return __builtin_convertvector(v, vi); }

// Transposes as many vectors as one has lanes, in place.
template <class V, int S = sizeof(V) / sizeof(V{}[0]) / 2> PRIMITIVE void transpose(V *v) {
    for (unsigned i = 0; i < sizeof(V) / sizeof(V{}[0]); ++i)
        if (!(i & S)) trade<S>(v[i], v[i + S]);
    if constexpr (S > 1) transpose<V, S / 2>(v);
}

// Fetches into the second-level cache, leaving the first to the work in hand.
PRIMITIVE void prefetch_far(const void *address) { __builtin_prefetch(address, 0, 2); }

}  // namespace simd
