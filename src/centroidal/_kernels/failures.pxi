# Kernels notice an unusable value as they read it. These find it again, and say where it is.


cdef inline bint all_usable(const double* values, Py_ssize_t count) noexcept nogil:
    cdef Py_ssize_t i
    cdef int unusable = 0
    for i in range(count):
        unusable |= not fabs(values[i]) <= LARGEST_VALUE
    return not unusable


cdef int refuse_unusable(Rows rows) except -1:
    """Raise for the first value that is missing, infinite or too large, if there is one."""
    cdef Rows raw = rows.mapped()
    cdef Py_ssize_t first = 0, count, batch = max(1, 65536 // rows.d)
    if rows.sparse:
        raw = Rows(rows.source.data[:rows.source.nnz, None])
        batch = 65536
    buffer = np.empty((min(batch, raw.n), raw.d))
    cdef double* values = <double*>address(buffer)
    while first < raw.n:
        count = min(batch, raw.n - first)
        with nogil:
            load_rows(raw, first, count, values, raw.d, 1)
        if not all_usable(values, count * raw.d):
            row, column = np.argwhere(~(abs(buffer[:count]) <= LARGEST_VALUE))[0]
            value, row = buffer[row, column], row + first
            if rows.sparse:
                row, column = np.searchsorted(rows.source.indptr, row, "right") - 1, rows.source.indices[row]
            raise UnusableValue(value, int(row), int(column) if rows.names is None else rows.names[column])
        first += count
        PyErr_CheckSignals()
    return 0


cdef int finish(Team team, Rows rows) except -1:
    """Raise whatever stopped a kernel."""
    team.check()
    if team.failure == BAD_VALUE:
        refuse_unusable(rows)
        raise ValueError(f"the scaled values exceed {LARGEST_VALUE:g}, so their squares could overflow")
    return 0
