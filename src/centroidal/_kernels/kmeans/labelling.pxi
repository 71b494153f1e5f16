# One pass that labels rows and keeps nothing.


cdef void label_block(void* labeller, Py_ssize_t block, int worker) noexcept nogil:
    (<Labeller>labeller).label(block, worker)


@cython.final
cdef class Labeller:
    cdef Points points
    cdef Centers centers
    cdef Finder finder
    cdef Arena arena
    cdef Cursor* cursors
    cdef int* labels  # in working order
    cdef double* near  # or NULL; each row's weighted squared distance

    def __init__(self, Points points, Centers centers, bint measure):
        cdef int threads = points.useful_threads(centers.k, points.team.threads)
        self.points, self.centers, self.arena = points, centers, Arena()
        self.finder = points.finder(centers, threads, False)
        if measure:
            self.cursors = points.cursors(self.arena, threads)
            self.near = <double*>self.arena.empty(points.n, sizeof(double))

    cdef void run(self) noexcept nogil:
        self.finder.sync()
        self.points.team.run(label_block, <void*>self, self.points.blocks, self.finder.threads)

    cdef void label(self, Py_ssize_t block, int worker) noexcept nogil:
        cdef Py_ssize_t first = block * self.points.block
        cdef int i, count = self.points.rows_in(block)
        self.finder.relabel(block, self.labels + first, NULL, worker)
        if self.near == NULL or self.points.team.stopped():
            return
        cdef Cursor* cursor = walk(self.cursors + worker * CURSOR_STEP, first, ALL_ROWS, count)
        for i in range(count):
            self.near[first + i] = weight_of(self.points.rows, first + i) * self.centers.distance(
                self.points.point(cursor, i), self.labels[first + i]
            )


cdef enum:
    FEW_ROWS = 6


cdef bint label_few(Rows rows, Rows centers, int* labels) except -1:
    """Label a handful of rows, for which packing the centres would cost more than it saves.

    Returns False, for the general route to decide, on a near tie or an unusable value.
    """
    cdef Py_ssize_t i, j, part, width = padded_width(rows.d), batch = max(1, 1024 // width)
    cdef Arena arena = Arena()
    cdef double* points = <double*>arena.zeros(rows.n + batch, width * sizeof(double))
    cdef double* loaded = points + rows.n * width
    cdef double[FEW_ROWS] nearest, second
    cdef double distance, checksum = 0
    with nogil:
        load_rows(rows, 0, rows.n, points, width, 1)
        for i in range(rows.n):
            nearest[i] = second[i] = INFINITY
        for part in range((centers.n + batch - 1) // batch):
            load_rows(centers, part * batch, min(batch, centers.n - part * batch), loaded, width, 1)
            for i in range(rows.n):
                for j in range(min(batch, centers.n - part * batch)):
                    distance = squares_between(points + i * width, loaded + j * width, 1, width)
                    checksum += distance
                    if distance < second[i]:
                        second[i] = max(nearest[i], distance)
                        if distance < nearest[i]:
                            nearest[i], labels[i] = distance, <int>(part * batch + j)
    for i in range(rows.n):
        if not second[i] > nearest[i] * (1 + (rows.d + 8) * 1e-15) + 1e-300:
            return False
    return checksum < LARGEST_VALUE * LARGEST_VALUE and all_usable(points, rows.n * width)
