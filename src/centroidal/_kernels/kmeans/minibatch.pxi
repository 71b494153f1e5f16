# The update of mini-batch k-means. The shape alone cuts the rows into parts, whose sums are added in order.


cdef void sum_part(void* absorber, Py_ssize_t part, int worker) noexcept nogil:
    (<Absorber>absorber).add_up(part, worker)


cdef void shrink_mean(void* absorber, Py_ssize_t j, int worker) noexcept nogil:
    (<Absorber>absorber).shrink(j)


@cython.final
cdef class Absorber:
    cdef Points points
    cdef Cursor* cursors
    cdef const int* labels
    cdef double* sums  # k vectors for each part, `width` apart
    cdef const double* divisors  # or NULL; of each cluster's weights
    cdef const double* kept
    cdef Py_ssize_t k, parts, width

    cdef void shrink(self, Py_ssize_t j) noexcept nogil:
        """Make room in a mean for the entries that are about to be added to it."""
        cdef Py_ssize_t i
        cdef double* mean = self.sums + j * self.width
        cdef double share = self.kept[j] / self.divisors[j] if self.divisors[j] > self.kept[j] else 1
        for i in range(self.width if share < 1 else 0):
            mean[i] *= share

    cdef void add_up(self, Py_ssize_t part, int worker) noexcept nogil:
        cdef Py_ssize_t block, row, blocks = self.points.blocks, width = self.width
        cdef double* sums = self.sums + part * self.k * width
        cdef Cursor* cursor = self.cursors + worker * CURSOR_STEP
        cdef double weight
        cdef int i
        for block in range(blocks * part // self.parts, blocks * (part + 1) // self.parts):
            if self.points.team.stopped():
                return
            walk(cursor, block * self.points.block, ALL_ROWS, self.points.rows_in(block))
            for i in range(cursor.count):
                row = cursor.first + i
                weight = weight_of(self.points.rows, row)
                if self.divisors and weight:
                    weight /= self.divisors[self.labels[row]]
                add_point(sums + self.labels[row] * width, self.points.point(cursor, i), weight)


def absorb(Rows rows, labels, means, kept, totals, threads):
    """Fold labelled rows into running means: mean = (kept · mean + Σ weight · row) / total.

    The arrays are contiguous: int32 labels within range, and float64 `means` (changed in place), `kept` and
    `totals`.
    """
    cdef Absorber job = Absorber()
    cdef Points points = plain_points(rows, Team(threads))
    cdef Py_ssize_t i, j, part, k = len(totals), d = rows.d, width = points.width
    job.points, job.k, job.labels = points, k, <int*>address(labels)
    job.parts = max(1, min(32, rows.n // (16 * k), rows.n * d >> 17, (1 << 21) // (k * width)))
    cdef int workers = <int>min(points.team.threads, job.parts)
    job.cursors = points.cursors(points.arena, workers)
    cdef const double* before = <double*>address(kept)
    cdef const double* after = <double*>address(totals)
    cdef double* values = <double*>address(means)
    cdef double share, weight
    # Entries go straight into the means, which spares a second array of their size.
    cdef bint direct = points.sparse and job.parts == 1
    if direct:
        job.sums, job.width, job.divisors, job.kept = values, d, after, before
    else:
        job.sums, job.width = <double*>points.arena.zeros(job.parts * k, width * sizeof(double)), width
    with nogil:
        points.team.run(shrink_mean, <void*>job, k if direct else 0, points.team.threads if k * d > 1 << 16 else 1)
        points.team.run(sum_part, <void*>job, job.parts, workers)
    points.team.check()
    with nogil:
        for j in range(0 if direct else k):
            if after[j] > before[j]:
                for part in range(1, job.parts):
                    add_scaled(job.sums + j * width, job.sums + (part * k + j) * width, 1, width)
                share, weight = before[j] / after[j], after[j]
                for i in range(d):
                    values[j * d + i] = share * values[j * d + i] + job.sums[j * width + i] / weight
