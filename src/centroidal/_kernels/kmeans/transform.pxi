# The distance from every row to every centre, as direct float64 differences so that offsets cost no digits.

cdef enum:
    STRIP = 2 * DLANES  # centres side by side
    STRIP_ROWS = REGISTERS // 4


cdef void measure_rows(void* table, Py_ssize_t block, int worker) noexcept nogil:
    (<DistanceTable>table).fill(block, worker)


@cython.final
cdef class DistanceTable:
    cdef Points points
    cdef Centers centers
    cdef Arena arena
    cdef double* strips  # [strip][column][centre]
    cdef double* length2
    cdef Cursor* cursors
    cdef double* tiles
    cdef Py_ssize_t tile_rows
    cdef void* out
    cdef bint single

    def __init__(self, Points points, Centers centers, out, int threads):
        cdef Py_ssize_t j, i, d = points.d
        self.points, self.centers, self.arena = points, centers, Arena()
        self.out, self.single = address(out), out.itemsize == 4
        self.strips = <double*>self.arena.zeros(round_up(centers.k, STRIP), d * sizeof(double))
        self.length2 = <double*>self.arena.zeros(round_up(centers.k, STRIP), sizeof(double))
        memcpy(self.length2, centers.length2, centers.k * sizeof(double))
        for j in range(centers.k):
            for i in range(d):
                self.strips[(j // STRIP * d + i) * STRIP + j % STRIP] = centers.at(j)[i]
        self.cursors = points.cursors(self.arena, threads)
        self.tile_rows = 0 if points.sparse else round_up(min(points.n, 64, 1 + (1 << 15) // d), STRIP_ROWS)
        self.tiles = <double*>self.arena.zeros(threads * self.tile_rows, d * sizeof(double))

    cdef inline void write(self, Py_ssize_t row, Py_ssize_t first, vd low, vd high) noexcept nogil:
        cdef Py_ssize_t i, at = row * self.centers.k + first, count = self.centers.k - first
        cdef double[STRIP] values
        if count >= STRIP and self.single:
            store_f(<float*>self.out + at, narrow(sqrt_d(low), sqrt_d(high)))
            return
        store_d(<double*>self.out + at if count >= STRIP else &values[0], sqrt_d(low))
        if count > DLANES:
            store_d((<double*>self.out + at if count >= STRIP else &values[0]) + DLANES, sqrt_d(high))
        for i in range(count if count < STRIP else 0):
            if self.single:
                (<float*>self.out)[at + i] = <float>values[i]
            else:
                (<double*>self.out)[at + i] = values[i]

    cdef void fill(self, Py_ssize_t block, int worker) noexcept nogil:
        cdef Py_ssize_t d = self.points.d, first = block * self.points.block, stop = first + self.points.rows_in(block)
        cdef double* tile = self.tiles + worker * self.tile_rows * d
        cdef Py_ssize_t count, strip, part
        cdef Cursor* cursor = walk(self.cursors + worker * CURSOR_STEP, first, ALL_ROWS, <int>(stop - first))
        while first < stop and not (d * self.centers.k > 10_000 and self.points.team.stopped()):
            if self.points.sparse:
                self.fill_sparse(first, self.points.point(cursor, <int>(first - cursor.first)))
                first += 1
                continue
            count = min(self.tile_rows, stop - first)
            load_rows(self.points.rows, first, count, tile, d, 1)
            if not all_usable(tile, count * d):
                self.points.team.fail(BAD_VALUE)
            for strip in range((self.centers.k + STRIP - 1) // STRIP):
                for part in range((count + STRIP_ROWS - 1) // STRIP_ROWS):
                    self.fill_tile(
                        first + part * STRIP_ROWS, count - part * STRIP_ROWS, tile + part * STRIP_ROWS * d, strip
                    )
            first += count

    cdef void fill_tile(self, Py_ssize_t first, Py_ssize_t count, const double* tile, Py_ssize_t strip) noexcept nogil:
        cdef Py_ssize_t j, d = self.points.d
        cdef const double* lanes = self.strips + strip * d * STRIP
        cdef vd[STRIP_ROWS][2] sums
        cdef vd[STRIP_ROWS][2] done
        cdef vd gap
        cdef int r, half
        for r in range(STRIP_ROWS):
            sums[r][0] = sums[r][1] = splat_d(0)
        for j in range(d):
            for r in range(STRIP_ROWS):
                for half in range(2):
                    gap = splat_d(tile[r * d + j]) - load_d(lanes + j * STRIP + half * DLANES)
                    sums[r][half] = fma_d(gap, gap, sums[r][half])
        for r in range(STRIP_ROWS):
            done[r][0], done[r][1] = sums[r][0], sums[r][1]
        for r in range(min(count, STRIP_ROWS)):
            self.write(first + r, strip * STRIP, done[r][0], done[r][1])

    cdef void fill_sparse(self, Py_ssize_t row, const Point* point) noexcept nogil:
        cdef Py_ssize_t strip, i, j
        cdef double[STRIP] squares
        cdef const double* lanes
        cdef vd value, low, high
        if not all_usable(point.values, point.count):
            self.points.team.fail(BAD_VALUE)
        for strip in range((self.centers.k + STRIP - 1) // STRIP):
            low, high = load_d(self.length2 + strip * STRIP), load_d(self.length2 + strip * STRIP + DLANES)
            for i in range(point.count):
                lanes = self.strips + (strip * self.points.d + point.columns[i]) * STRIP
                value = splat_d(point.values[i])
                low = fma_d(value, fma_d(splat_d(-2), load_d(lanes), value), low)
                high = fma_d(value, fma_d(splat_d(-2), load_d(lanes + DLANES), value), high)
            store_d(squares, low)
            store_d(squares + DLANES, high)
            for j in range(strip * STRIP, min(self.centers.k, (strip + 1) * STRIP)):
                if squares[j % STRIP] < CANCELLED * self.length2[j]:
                    squares[j % STRIP] = self.centers.ordered_distance(point, j)
            self.write(row, strip * STRIP, load_d(squares), load_d(squares + DLANES))
