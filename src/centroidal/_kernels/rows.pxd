from centroidal._runtime.centroidal_pool cimport Arena, Team

cdef enum Kind:
    FLOAT64, FLOAT32, FLOAT16, LONG_DOUBLE, BOOL, INT8, UINT8, INT16, UINT16, INT32, UINT32, INT64, UINT64


cdef struct Strip:
    # Numbers of one type at a fixed distance from each other.
    const char* data
    Py_ssize_t stride
    Kind kind
    int size
    bint swapped  # not in this machine's byte order
    bint irregular  # swapped or unaligned


cdef class Rows:
    cdef readonly Py_ssize_t n, d
    cdef readonly Py_ssize_t nbytes  # the input's size, or 0 if it lies on disk
    cdef readonly bint sparse
    cdef readonly bint single  # float32 throughout, so results are float32 too
    cdef readonly object source, names, weight_array
    cdef readonly double total_weight
    cdef object owned

    cdef Strip values  # a matrix: its first row. Sparse: the stored entries.
    cdef Py_ssize_t row_stride
    cdef Strip* columns  # a frame: one strip for each column
    cdef Strip starts, indices  # sparse: CSR structure, without repeats
    cdef bint unsorted  # sparse: a row's entries may lie in any order. Only labelling takes such rows.
    cdef Py_ssize_t longest  # sparse: the most entries in a row
    cdef Arena arena

    cdef const double* weights  # or NULL
    cdef const double* shift  # or NULL. Loaded values are (x - shift) · gain,
    cdef const double* gain  # or NULL
    cdef readonly bint normalize  # and then each row is brought to length 1.

    cdef Rows clone(self)


cdef void* address(array) except? NULL
cdef void sort_loaded(Py_ssize_t* columns, double* values, Py_ssize_t count, Py_ssize_t d, Team team) noexcept nogil
