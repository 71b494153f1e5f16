# Nearest centres row by row, in float64. With only a few centres this costs less than packing the row.


@cython.final
cdef class RowFinder(Finder):
    cdef Points points
    cdef Cursor* cursors

    def __init__(self, Points points, Centers centers, int threads):
        self.points, self.centers, self.threads, self.arena = points, centers, threads, Arena()
        self.cursors = points.cursors(self.arena, threads)

    cdef void relabel(self, Py_ssize_t block, int* labels, Moves* moves, int worker) noexcept nogil:
        cdef int i, j, count = self.points.rows_in(block)
        cdef Cursor* cursor = walk(self.cursors + worker * CURSOR_STEP, block * self.points.block, ALL_ROWS, count)
        cdef int[LONGEST_BLOCK] found
        cdef const Point* point
        cdef double distance, second
        cdef Nearest best
        for i in range(count):
            point, second = self.points.point(cursor, i), INFINITY
            prefetch_row(self.points.rows, cursor.first + i + self.points.batch + 1)
            best = Nearest(self.centers.distance(point, 0), 0)
            for j in range(1, self.centers.k):
                distance = self.centers.distance(point, j)
                second = min(second, max(best.distance, distance))
                best.label = j if distance < best.distance else best.label
                best.distance = min(best.distance, distance)
            if not best.distance < LARGEST_VALUE and not all_usable(point.values, point.count):
                self.points.team.fail(BAD_VALUE)
            elif second - best.distance <= 2 * self.centers.tolerance() * best.distance + 1e-300:
                best.label = -1
                for j in range(self.centers.k):
                    consider(self.centers, point, j, self.centers.distance(point, j), &best)
            found[i] = best.label
        record_moves(moves, labels, 0, found, count)
