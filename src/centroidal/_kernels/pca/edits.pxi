# Changes in place to contiguous float64 matrices, for which NumPy would need temporaries as large.

# Loadings this close to the largest tie with it. It is above every route's rounding error.
cdef double TIE = 1e-4


def fix_signs(vectors):
    """Make the largest entry of each row positive; among tied ones, the first."""
    cdef Team team = Team(1)
    cdef double* row = doubles(vectors)
    cdef Py_ssize_t count = len(vectors), d = vectors.shape[1], _row, j
    cdef double largest
    cdef vd sizes
    with nogil:
        for _row in range(count):
            if d > 1024 and team.stopped():
                break
            sizes = splat_d(0)
            for j in range(d // DLANES):
                sizes = max_d(sizes, abs_d(load_d(row + j * DLANES)))
            largest = greatest(sizes)
            for j in range(d - d % DLANES, d):
                largest = max(largest, fabs(row[j]))
            j = 0
            while j < d - 1 and fabs(row[j]) < (1 - TIE) * largest:
                j += 1
            for j in range(d if row[j] < 0 else 0):
                row[j] = -row[j]
            row += d
    team.check()


def subtract_outer(matrix, vector, double weight):
    """Subtract weight · vector · vectorᵀ, with the same rounding on both sides of the diagonal."""
    cdef Team team = Team(1)
    cdef Arena arena = Arena()
    cdef Py_ssize_t d = len(matrix), i, j
    cdef double* out = doubles(matrix)
    cdef double* scaled = padded_copy(arena, vector, d)
    with nogil:
        for i in range(d):
            scaled[i] *= sqrt(weight)
        for i in range(d):
            if d > 1024 and team.stopped():
                break
            for j in range(d):
                out[i * d + j] -= scaled[i] * scaled[j]
    team.check()
