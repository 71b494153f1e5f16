# The screen for sparse rows: each stored entry multiplies one float32 line of centres. Nothing is shifted.
#
# A dot product of m entries is off by at most (m + 2)·2⁻²⁴·|x||c|, and 2|x||c| ≤ |x|² + |c|². With the
# m / LANES + 6 roundings of |x|² and the few of the score, ρ = (m + 16)·2⁻²³ is ample, and there is no other error.

cdef enum:
    BUNDLE = 4  # panels whose lines for one column lie together, so that an entry misses the cache once
    LOOK_AHEAD = 8  # entries
    SPILL = 16  # entries after a block's last, which are written or looked ahead at but never used


cdef struct Entries:
    # Those of a block's rows, one row after another.
    int* columns
    float* values


cdef inline vf clamped(const double* values, Py_ssize_t count, double unit) noexcept nogil:
    """Up to LANES values in the frame, and then zeros. NaN is clamped too."""
    cdef vd limit = splat_d(FARTHEST)
    cdef vd low = first_d(values, count) * splat_d(unit)
    cdef vd high = first_d(values + DLANES, count - DLANES) * splat_d(unit)
    return narrow(min_d(max_d(low, -limit), limit), min_d(max_d(high, -limit), limit))


cdef inline vf pack_entries(Point point, double unit, Entries entries, Py_ssize_t place) noexcept nogil:
    """Returns lanewise sums of squares. Whole vectors spill into later rows, which spares a mispredicted tail."""
    cdef vf value, squares = splat_f(0)
    cdef Py_ssize_t v
    for v in range((point.count + LANES - 1) // LANES):
        value = clamped(point.values + v * LANES, point.count - v * LANES, unit)
        squares = fma_f(value, value, squares)
        store_f(entries.values + place + v * LANES, value)
        store_i(entries.columns + place + v * LANES, load_narrowed(point.columns + v * LANES))
    return squares


cdef inline bint note_length(Measures measures, Py_ssize_t i, double length2) noexcept nogil:
    """Returns False if the vector may have been clamped."""
    cdef bint whole = length2 < UNCLAMPED
    measures.length2[i], measures.error[i] = <float>length2, 0 if whole else -1
    return whole


cdef inline void score_entries(
    Entries entries, Py_ssize_t first, Py_ssize_t stop, const float* lines, const float* bases, float base,
    float* scores, int panels,
) noexcept nogil:
    cdef vf[BUNDLE] sums
    cdef const float* line
    cdef Py_ssize_t i
    cdef int p
    for p in range(panels):
        sums[p] = splat_f(0)
    for i in range(first, stop):
        line = lines + <Py_ssize_t>entries.columns[i] * panels * LANES
        for p in range(panels):
            prefetch(lines + (<Py_ssize_t>entries.columns[i + LOOK_AHEAD] * panels + p) * LANES)
            sums[p] = fma_f(splat_f(entries.values[i]), load_f(line + p * LANES), sums[p])
    for p in range(panels):
        store_f(scores + p * LANES, fma_f(sums[p], splat_f(-2), load_f(bases + p * LANES)) + splat_f(base))


@cython.final
cdef class SparsePoints(ScreenedPoints):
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
        self.frame = Frame(NULL, NULL, unit_for(lengths2, SAMPLE), 1)
        if keep:
            self.keep_packed()

    cdef Py_ssize_t words_before(self, Py_ssize_t block) noexcept nogil:
        return 2 * (index_at(&self.rows.starts, min(block * self.block, self.n)) + block * SPILL)

    cdef inline Entries entries_of(self, const Packed* rows) noexcept nogil:
        cdef const Strip* starts = &self.rows.starts
        cdef Py_ssize_t count = index_at(starts, min(rows.first + self.block, self.n)) - index_at(starts, rows.first)
        return Entries(rows.words, <float*>rows.words + count + SPILL)

    cdef void pack_rows(self, Cursor* cursor, Packed rows, Packer* packer) noexcept nogil:
        cdef Entries entries = self.entries_of(&rows)
        cdef Py_ssize_t origin = index_at(&self.rows.starts, rows.first)
        cdef const Point* point
        cdef vf[LANES] squares
        cdef float[LANES] lengths2
        cdef int i, batch, start, count
        for batch in range((cursor.count + LANES - 1) // LANES):
            start, count = batch * LANES, min(LANES, cursor.count - batch * LANES)
            for i in range(count):
                point = self.point(cursor, start + i)
                squares[i] = pack_entries(
                    point[0], self.frame.unit, entries,
                    index_at(&self.rows.starts, rows.first + cursor.listed[start + i]) - origin,
                )
                if at_most_f(squares[i], splat_f(UNCLAMPED)) != ALL_LANES and not all_usable(point.values, point.count):
                    self.team.fail(BAD_VALUE)
            for i in range(count, LANES):
                squares[i] = splat_f(0)
            store_f(lengths2, fold_sums(squares))
            for i in range(count):
                note_length(rows.measures, cursor.listed[start + i], lengths2[i])

    cdef void pack_panel(
        self, Centers centers, const int* members, int count, Packed packed, Py_ssize_t panel, Packer* packer
    ) noexcept nogil:
        cdef Py_ssize_t j, piece, leader = panel - panel % BUNDLE, step = min(BUNDLE, packed.panels - leader) * LANES
        cdef float* lines = <float*>packed.words + (leader * self.d + panel - leader) * LANES
        cdef double unit = self.frame.unit
        cdef vf[LANES] square
        cdef vf value
        cdef vd squares
        cdef Measures measures = measures_from(packed.measures, panel * LANES)
        cdef int i
        for piece in range(self.width // LANES):
            for i in range(LANES):
                square[i] = clamped(centers.at(members[min(i, count - 1)]) + piece * LANES, LANES, unit)
            transpose_f(square)
            for j in range(min(LANES, self.d - piece * LANES)):
                store_f(lines + (piece * LANES + j) * step, square[j])
        for i in range(count):
            if not note_length(measures, i, centers.length2[members[i]] * unit * unit):
                squares = splat_d(0)
                for piece in range(self.width // LANES):
                    value = clamped(centers.at(members[i]) + piece * LANES, LANES, unit)
                    squares = squares + low_half(value) * low_half(value) + high_half(value) * high_half(value)
                note_length(measures, i, total(squares))

    cdef void score(
        self, const Packed* rows, const int* listed, int count, const Packed* centers, Py_ssize_t panel, int panels,
        float* scores,
    ) noexcept nogil:
        cdef Entries entries = self.entries_of(rows)
        cdef Strip starts = self.rows.starts
        cdef Py_ssize_t first, stop, origin = index_at(&starts, rows.first)
        cdef const float* lines
        cdef const float* bases
        cdef float* out
        cdef float base
        cdef int i, p, bundle
        for bundle in range((panels + BUNDLE - 1) // BUNDLE):
            p = bundle * BUNDLE
            lines, bases = <float*>centers.words + (panel + p) * self.d * LANES, centers.base + (panel + p) * LANES
            for i in range(min(count, LANES)):
                first = index_at(&starts, rows.first + listed[i]) - origin
                stop = index_at(&starts, rows.first + listed[i] + 1) - origin
                base, out = rows.base[listed[i]], scores + (i * panels + p) * LANES
                if panels - p >= 4:
                    score_entries(entries, first, stop, lines, bases, base, out, 4)
                elif panels - p == 3:
                    score_entries(entries, first, stop, lines, bases, base, out, 3)
                elif panels - p == 2:
                    score_entries(entries, first, stop, lines, bases, base, out, 2)
                else:
                    score_entries(entries, first, stop, lines, bases, base, out, 1)
