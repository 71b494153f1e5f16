# Sparse rows with fewer entries than a centre has values. The centres are read once, where they lie.


cdef object few_entry_squares(Rows rows, Rows centers):
    """The k × n squared distances, as accurate as `Centers.distance`. None if another route had better decide."""
    cdef Py_ssize_t i, j, start, width = padded_width(rows.d), entries = index_at(&rows.starts, rows.n), retries = 0
    cdef Arena arena = Arena()
    cdef Point* points = <Point*>arena.empty(rows.n, sizeof(Point))
    cdef double* values = <double*>arena.empty(entries, sizeof(double))
    cdef Py_ssize_t* columns = <Py_ssize_t*>arena.empty(entries, sizeof(Py_ssize_t))
    cdef double* loaded = <double*>arena.zeros(2 * width, sizeof(double))
    cdef double* spread = loaded + width
    cdef bint in_place = width == rows.d and rows_are_contiguous(centers) and is_ready(&centers.values)
    cdef const double* center
    cdef double length2
    table = np.empty((centers.n, rows.n))
    cdef double* squares = <double*>address(table)
    with nogil:
        load_entries(rows, 0, columns, values, rows.n)
        for i in range(rows.n):
            start = index_at(&rows.starts, i)
            points[i] = Point(values + start, columns + start, index_at(&rows.starts, i + 1) - start)
    if not all_usable(values, entries):
        return None
    for j in range(centers.n):
        PyErr_CheckSignals()
        with nogil:
            center = <const double*>(centers.values.data + j * centers.row_stride)
            if not in_place or is_mapped(centers):
                load_rows(centers, j, 1, loaded, width, 1)
                center = loaded
            length2 = squared_length(center, width)
            for i in range(rows.n):
                squares[i] = distance_to_scaled(&points[i], center, 1, length2)
                if squares[i] < CANCELLED * length2 and retries < 2 * centers.n:
                    add_point(spread, &points[i], 1)
                    squares[i] = squares_between(spread, center, 1, width)
                    add_point(spread, &points[i], -1)
                    retries += 1
            squares += rows.n
        if retries == 2 * centers.n or not length2 < LARGEST_VALUE * LARGEST_VALUE:
            return None
    return table


cdef bint label_by_table(Rows rows, table, int* labels, double* costs) except -1:
    """Adds to each cluster's weighted cost, unless that is NULL. Returns False on a near tie."""
    cdef const double* squares = <double*>address(table)
    cdef Py_ssize_t i, j, k = len(table)
    cdef Closest closest
    for i in range(rows.n):
        closest = Closest(INFINITY, INFINITY, 0)
        for j in range(k):
            note_distance(&closest, <int>j, squares[j * rows.n + i])
        if too_close_to_call(closest.distance, closest.second, rows.d, True):
            return False
        labels[i] = closest.label
    for i in range(rows.n if costs else 0):
        costs[labels[i]] += weight_of(rows, i) * squares[labels[i] * rows.n + i]
    return True
