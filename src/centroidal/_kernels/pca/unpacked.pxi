# Sparse rows against vectors that are read where they lie, one at a time. Packing them first would take
# longer than the product if there are few vectors or few entries a column, and as much memory again.

cdef bint packing_pays(Product* product, Py_ssize_t first, Py_ssize_t count) noexcept:
    cdef Rows rows = <Rows>product.rows
    cdef double entries = index_at(&rows.starts, first + count) - index_at(&rows.starts, first)
    if 8.0 * rows.d * product.step > rows.nbytes // 2 + 2 ** 26:
        return False
    return product.width * entries > product.step * (rows.d + 0.2 * entries)


cdef double mapped_base(Product* product, const double* vector) noexcept nogil:
    """What the mapping's offset adds to every score along `vector`."""
    cdef Py_ssize_t d = (<Rows>product.rows).d if product.offset else 0, run, column
    cdef vd sums = splat_d(0), offset
    for run in range(pieces(d, DLANES)):
        column = run * DLANES
        offset = first_d(product.offset + column, min(DLANES, d - column))
        if product.gain:
            offset = offset * first_d(product.gain + column, min(DLANES, d - column))
        sums = fma_d(offset, first_d(vector + column, min(DLANES, d - column)), sums)
    return -total(sums)


cdef void add_base(void* context, Py_ssize_t k, int _worker) noexcept nogil:
    cdef Product* product = <Product*>context
    cdef double base = mapped_base(product, product.vectors + k * (<Rows>product.rows).d)
    product.base[k] += base * product.stretch[k] if product.stretch else base


cdef void stage_entries(Product* product, Py_ssize_t first, Py_ssize_t count, Workspace* space) noexcept nogil:
    """The block's entries, shifted and times their gains."""
    cdef Py_ssize_t* columns = <Py_ssize_t*>space.centred
    cdef Py_ssize_t i, entries
    entries = shifted_entries(<Rows>product.rows, first, count, product.shift, columns, space.staging)
    for i in range(entries if product.gain else 0):
        space.staging[i] *= product.gain[columns[i]]


cdef inline double gathered_dot(
    const double* values, const Py_ssize_t* columns, Py_ssize_t count, const double* vector
) noexcept nogil:
    cdef double score = 0
    cdef Py_ssize_t i = 0
    while i < count:
        score += values[i] * vector[columns[i]]
        i += 1
    return score


cdef void score_unpacked(Product* product, Py_ssize_t first, Py_ssize_t count, Workspace* space) noexcept nogil:
    cdef Py_ssize_t* columns = <Py_ssize_t*>space.centred
    cdef Py_ssize_t k, row, done, entries
    cdef const double* vector
    cdef double stretch, score
    stage_entries(product, first, count, space)
    memset(space.scores, 0, count * product.step * 8)
    for k in range(product.width):
        vector, done = product.vectors + k * (<Rows>product.rows).d, 0
        stretch = product.stretch[k] if product.stretch else 1.0
        for row in range(count):
            entries = entries_in(<Rows>product.rows, first + row)
            score = gathered_dot(space.staging + done, columns + done, entries, vector)
            space.scores[row * product.step + k] = score * stretch
            done += entries


cdef void combine_unpacked(
    Product* product, Py_ssize_t k, const double* given, Workspace* space, double* out
) noexcept nogil:
    """Row k of what `combine` returns."""
    cdef Py_ssize_t n = (<Rows>product.rows).n, d = (<Rows>product.rows).d, block, first, count, row, entries, i
    cdef const double* vector = <const double*>NULL if given else product.vectors + k * d
    cdef const double* values
    cdef const Py_ssize_t* columns
    cdef double base = 0 if given else mapped_base(product, vector), y, sum_y = 0
    memset(out, 0, d * 8)
    for block in range(pieces(n, product.height)):
        if block % 16 == 15 and (<Team>product.team).stopped():
            return
        first = block * product.height
        count, values, columns = min(product.height, n - first), space.staging, <Py_ssize_t*>space.centred
        stage_entries(product, first, count, space)
        for row in range(first, first + count):
            entries = entries_in(<Rows>product.rows, row)
            y = given[row * product.width + k] if given else base + gathered_dot(values, columns, entries, vector)
            y *= weight_of(<Rows>product.rows, row)
            sum_y += y
            for i in range(entries):
                out[columns[i]] += y * values[i]
            values += entries
            columns += entries
    for i in range(d if product.offset else 0):
        out[i] -= sum_y * product.offset[i] * (product.gain[i] if product.gain else 1.0)
