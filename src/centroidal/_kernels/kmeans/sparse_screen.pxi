# The screen for sparse rows: each stored entry multiplies one float32 line of a panel. Nothing is shifted.
#
# A dot product of m entries is off by at most (m + 2)·2⁻²⁴·|x||c|, and 2|x||c| ≤ |x|² + |c|². With the few
# roundings of the score, a slack of (m + 16)·2⁻²³·|v|² is ample.


cdef inline float clamped(double value) noexcept nogil:
    return <float>min(max(value, -FARTHEST), FARTHEST)


cdef inline void score_entries(
    const Point* point, const float* lanes, Py_ssize_t panel_step, const float* bases, float base, float* scores,
    int panels,
) noexcept nogil:
    cdef vf[4] sums
    cdef vf value
    cdef Py_ssize_t i
    cdef int p
    for p in range(panels):
        sums[p] = splat_f(0)
    for i in range(point.count):
        value = splat_f(<float>point.values[i])
        for p in range(panels):
            sums[p] = fma_f(value, load_f(lanes + p * panel_step + point.columns[i] * LANES), sums[p])
    for p in range(panels):
        store_f(scores + p * LANES, fma_f(sums[p], splat_f(-2), load_f(bases + p * LANES)) + splat_f(base))


@cython.final
cdef class SparsePoints(ScreenedPoints):
    cdef double rounding

    def __init__(self, Rows rows, Team team, Py_ssize_t block, bint keep):
        cdef double[SAMPLE] lengths2
        cdef int i
        self.describe(rows, team, block, True)
        self.center_words, self.rounding = self.d, (rows.longest + 16) * ROUNDING
        self.panel_cost = 2.0 * index_at(&rows.starts, self.n) / self.n + 3
        cdef Cursor* cursor = self.cursors(self.arena, 1)
        cdef const Point* point
        for i in range(SAMPLE):
            point = self.single(cursor, (2 * i + 1) * self.n // (2 * SAMPLE))
            lengths2[i] = point.values[0] * point.values[0] if point.count else 0
        self.unit = unit_for(lengths2, SAMPLE)
        if keep:
            self.keep_packed()

    cdef bint measure(self, const double* values, Py_ssize_t count, Terms terms, Py_ssize_t i) noexcept nogil:
        """Set a vector's base and slack. Returns False if it may have been clamped."""
        cdef double value, length2 = 0
        cdef Py_ssize_t j
        for j in range(count):
            value = clamped(values[j] * self.unit)
            length2 += value * value
        return self.set_terms(length2, terms, i)

    cdef bint set_terms(self, double length2, Terms terms, Py_ssize_t i) noexcept nogil:
        cdef double slack = length2 * self.rounding + UNDERFLOW
        cdef bint whole = length2 < 0.99 * FARTHEST * FARTHEST
        terms.base[i], terms.slack[i] = <float>(length2 - slack), <float>(slack if whole else INFINITY)
        return whole

    cdef void pack_rows(self, Cursor* cursor, Packed rows, Packer* packer) noexcept nogil:
        cdef const Point* point
        cdef int i
        for i in range(cursor.count):
            point = self.point(cursor, i)
            self.measure(point.values, point.count, rows.terms, cursor.listed[i])
            if not all_usable(point.values, point.count):
                self.team.fail(BAD_VALUE)

    cdef void pack_panel(
        self, Centers centers, const int* members, int count, int* words, Terms terms, Packer* packer
    ) noexcept nogil:
        cdef float* lanes = <float*>words
        cdef Py_ssize_t j, piece
        cdef double unit = self.unit
        cdef const double* center
        cdef float[256] narrowed
        cdef int i, size
        for piece in range((self.d + 255) // 256):
            size = <int>min(256, self.d - 256 * piece)
            for i in range(count):
                center = centers.at(members[i]) + 256 * piece
                for j in range(size):
                    narrowed[j] = clamped(center[j] * unit)
                for j in range(size):
                    lanes[(256 * piece + j) * LANES + i] = narrowed[j]
        for i in range(count):
            if not self.set_terms(centers.length2[members[i]] * unit * unit, terms, i):
                self.measure(centers.at(members[i]), self.d, terms, i)

    cdef void score(
        self, const Packed* rows, const int* listed, int count, const Packed* centers, Py_ssize_t panel, int panels,
        float* scores, Packer* packer,
    ) noexcept nogil:
        cdef Py_ssize_t j, step = self.d * LANES
        cdef const Point* point
        cdef const float* lanes
        cdef const float* bases
        cdef float* out
        cdef float base
        cdef int i, p
        walk(packer.cursor, rows.first, listed, count)
        for i in range(min(count, LANES)):
            point, base = self.point(packer.cursor, i), rows.terms.base[listed[i]]
            for j in range(point.count):
                point.values[j] = clamped(point.values[j] * self.unit)
            p = 0
            while p < panels:
                lanes, bases = <float*>centers.words + (panel + p) * step, centers.terms.base + (panel + p) * LANES
                out = scores + (i * panels + p) * LANES
                if p + 4 <= panels:
                    score_entries(point, lanes, step, bases, base, out, 4)
                    p += 4
                else:
                    score_entries(point, lanes, step, bases, base, out, 1)
                    p += 1
