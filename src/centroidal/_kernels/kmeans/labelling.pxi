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
