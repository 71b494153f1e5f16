# Dense rows of so few columns that a vector across them would be mostly empty. Here vectors run down columns.

cdef enum:
    NARROW = 4
    RUN_VECTORS = COLUMN_RUN // DLANES

cdef double[16] LANE_NUMBERS = [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15]


cdef inline bint is_narrow(Rows rows) noexcept nogil:
    return rows.d <= NARROW and not rows.sparse


cdef inline vd first_lanes(vd values, Py_ssize_t count) noexcept nogil:
    """The others become zero."""
    return where_less_d(load_d(LANE_NUMBERS), splat_d(count), values, splat_d(0))


cdef void centre_run(
    Rows rows, Py_ssize_t first, Py_ssize_t count, const double* shift, vd* columns
) noexcept nogil:
    """Write the shifted columns RUN_VECTORS apart, each with zeros up to a whole vector."""
    cdef Py_ssize_t last = (count - 1) // DLANES, i, j
    cdef Patch run
    cdef vd centre
    for j in range(rows.d):
        run, centre = read_column(rows, first, count, j, <double*>columns), splat_d(shift[j])
        for i in range(last + 1):
            columns[i] = load_from(run, i * DLANES) - centre
        columns[last] = first_lanes(columns[last], count - last * DLANES)
        columns += RUN_VECTORS


cdef void scatter_run(
    Rows rows, Py_ssize_t first, Py_ssize_t count, const double* shift, double* matrix, Py_ssize_t step
) noexcept nogil:
    """Add to the upper triangle, and to the sums and the squares in rows `step` and `step` + 1."""
    cdef vd[NARROW * RUN_VECTORS] columns
    cdef vd[RUN_VECTORS] weighted
    cdef Py_ssize_t vectors = pieces(count, DLANES), i, j, k
    cdef vd* column
    cdef vd sums
    centre_run(rows, first, count, shift, columns)
    for j in range(rows.d):
        column, sums = columns + j * RUN_VECTORS, splat_d(0)
        if rows.weights:
            weighted[vectors - 1] = splat_d(0)
            memcpy(weighted, rows.weights + first, count * 8)
            for i in range(vectors):
                weighted[i] = weighted[i] * column[i]
            column = weighted
        for i in range(vectors):
            sums = sums + column[i]
        matrix[step * step + j] += total(sums)
        for k in range(j, rows.d):
            matrix[j * step + k] += dot(<double*>column, <double*>(columns + k * RUN_VECTORS), count)
        matrix[(step + 1) * step + j] = matrix[j * step + j]


cdef inline void interleave(const double* columns, Py_ssize_t count, int width, Real* out) noexcept nogil:
    cdef Py_ssize_t i, j
    for i in range(count):
        for j in range(width):
            out[i * width + j] = <Real>columns[j * COLUMN_RUN + i]


cdef bint project_run(Product* product, Py_ssize_t first, Py_ssize_t count, Real* out) noexcept nogil:
    """Store up to NARROW float64 scores of each row. Returns whether all are finite."""
    cdef vd[NARROW * RUN_VECTORS] columns, scores
    cdef vd[NARROW] factors
    cdef Py_ssize_t d = (<Rows>product.rows).d, i, j, k
    cdef vd value, base, poison = splat_d(0)
    centre_run(<Rows>product.rows, first, count, product.shift, columns)
    for k in range(product.width):
        base = splat_d(product.base[k])
        for j in range(d):
            factors[j] = splat_d((<const double*>product.matrix)[(k // DLANES * d + j) * DLANES + k % DLANES])
        for i in range(pieces(count, DLANES)):
            value = base
            for j in range(NARROW):
                if j < d:
                    value = fma_d(factors[j], columns[j * RUN_VECTORS + i], value)
            poison = poison + value * splat_d(0)
            scores[k * RUN_VECTORS + i] = value
    # A constant width lets the compiler shuffle whole vectors.
    if product.width == 1:
        interleave(<double*>scores, count, 1, out)
    elif product.width == 2:
        interleave(<double*>scores, count, 2, out)
    elif product.width == 3:
        interleave(<double*>scores, count, 3, out)
    else:
        interleave(<double*>scores, count, 4, out)
    return total(poison) == 0
