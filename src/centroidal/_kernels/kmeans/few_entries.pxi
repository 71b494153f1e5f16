# Sparse rows with fewer entries than a centre has values. The centres are read once, where they lie.

cdef enum:
    MOST_RETRIES = 3  # rows so near a centre that they must be made dense


cdef void measure_center(void* job, Py_ssize_t j, int worker) noexcept nogil:
    (<FewEntries>job).measure(j, worker)


@cython.final
cdef class FewEntries:
    cdef Rows rows, centers
    cdef Point* points
    cdef double* squares
    cdef double* scratch  # for each worker: a centre, and a row made dense
    cdef bint* settled  # for each centre
    cdef bint in_place

    cdef object table(self, Rows rows, Rows centers, Team team):
        """The k × n squared distances, as accurate as `Centers.distance`. None if another route had better decide."""
        cdef Py_ssize_t i, start, entries = index_at(&rows.starts, rows.n)
        cdef int threads = <int>min(team.threads, centers.n, 1 + (1 << 22) // rows.d)
        cdef Arena arena = Arena()
        cdef double* values = <double*>arena.empty(entries, sizeof(double))
        cdef Py_ssize_t* columns = <Py_ssize_t*>arena.empty(entries, sizeof(Py_ssize_t))
        table = np.empty((centers.n, rows.n))
        self.rows, self.centers, self.squares = rows, centers, <double*>address(table)
        self.points = <Point*>arena.empty(rows.n, sizeof(Point))
        self.scratch = <double*>arena.empty(2 * threads, padded_width(rows.d) * sizeof(double))
        self.settled = <bint*>arena.zeros(centers.n, sizeof(bint))
        self.in_place = rows_are_contiguous(centers) and is_ready(&centers.values) and not is_mapped(centers)
        with nogil:
            load_entries(rows, 0, columns, values, rows.n)
            for i in range(rows.n):
                start = index_at(&rows.starts, i)
                self.points[i] = Point(values + start, columns + start, index_at(&rows.starts, i + 1) - start)
            team.run(measure_center, <void*>self, centers.n, threads)
        team.check()
        for i in range(centers.n):
            if not self.settled[i]:
                return None
        return table if all_usable(values, entries) else None

    cdef void measure(self, Py_ssize_t j, int worker) noexcept nogil:
        cdef Py_ssize_t i, d = self.rows.d, width = padded_width(d), retries = 0
        cdef double* loaded = self.scratch + 2 * worker * width
        cdef double* spread = loaded + width
        cdef double* squares = self.squares + j * self.rows.n
        cdef const double* center = loaded
        if self.in_place and width == d:
            center = <const double*>(self.centers.values.data + j * self.centers.row_stride)
        else:
            load_rows(self.centers, j, 1, loaded, width, 1)
            memset(loaded + d, 0, (width - d) * sizeof(double))
        cdef double length2 = squared_length(center, width)
        for i in range(self.rows.n):
            squares[i] = distance_to_scaled(&self.points[i], center, 1, length2)
            if squares[i] < CANCELLED * length2:
                retries += 1
                if retries > MOST_RETRIES:
                    return
                memset(spread, 0, width * sizeof(double))
                add_point(spread, &self.points[i], 1)
                squares[i] = squares_between(spread, center, 1, width)
        self.settled[j] = length2 < LARGEST_VALUE * LARGEST_VALUE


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
