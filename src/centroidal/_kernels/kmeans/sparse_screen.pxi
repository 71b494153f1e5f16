# The screen for sparse rows: each stored entry multiplies one float32 line of centres. Nothing is shifted.
#
# A dot product of m entries is off by at most (m + 2)·2⁻²⁴·|x||c|, and 2|x||c| ≤ |x|² + |c|². With the few
# roundings of the score, ρ = (m + 16)·2⁻²³ is ample, and there is no other error.

cdef enum:
    BUNDLE = 4  # panels whose lines for one column lie together, so that an entry misses the cache once
    LOOK_AHEAD = 8  # entries


cdef struct Entry:
    int column
    float value


cdef inline float clamped(double value) noexcept nogil:
    return <float>min(max(value, -FARTHEST), FARTHEST)


cdef inline bint note_length(Measures measures, Py_ssize_t i, double length2) noexcept nogil:
    """Returns False if the vector may have been clamped, or is not a number."""
    cdef bint whole = length2 < 0.99 * FARTHEST * FARTHEST
    measures.length2[i], measures.error[i] = <float>length2, 0 if whole else -1
    return whole


cdef inline void score_entries(
    const Entry* entries, Py_ssize_t count, const float* lines, const float* bases, float base, float* scores,
    int panels,
) noexcept nogil:
    cdef vf[BUNDLE] sums
    cdef Py_ssize_t i
    cdef int p
    for p in range(panels):
        sums[p] = splat_f(0)
    for i in range(count):
        for p in range(panels):
            prefetch(lines + (<Py_ssize_t>entries[i + LOOK_AHEAD].column * panels + p) * LANES)
            sums[p] = fma_f(
                splat_f(entries[i].value), load_f(lines + (<Py_ssize_t>entries[i].column * panels + p) * LANES), sums[p]
            )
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
        return 2 * (index_at(&self.rows.starts, min(block * self.block, self.n)) + block * LOOK_AHEAD)

    cdef inline Entry* entries_of(self, const Packed* rows, int row) noexcept nogil:
        cdef const Strip* starts = &self.rows.starts
        return <Entry*>rows.words + (index_at(starts, rows.first + row) - index_at(starts, rows.first))

    cdef void pack_rows(self, Cursor* cursor, Packed rows, Packer* packer) noexcept nogil:
        cdef const Point* point
        cdef Entry* entries
        cdef double length2
        cdef Py_ssize_t j
        cdef int i
        for i in range(cursor.count):
            point, entries, length2 = self.point(cursor, i), self.entries_of(&rows, cursor.listed[i]), 0
            for j in range(point.count):
                entries[j] = Entry(<int>point.columns[j], clamped(point.values[j] * self.frame.unit))
                length2 += <double>entries[j].value * entries[j].value + 0 * point.values[j]
            if not note_length(rows.measures, cursor.listed[i], length2) and not all_usable(point.values, point.count):
                self.team.fail(BAD_VALUE)

    cdef void pack_panel(
        self, Centers centers, const int* members, int count, Packed packed, Py_ssize_t panel, Packer* packer
    ) noexcept nogil:
        cdef Py_ssize_t j, piece, leader = panel - panel % BUNDLE, step = min(BUNDLE, packed.panels - leader) * LANES
        cdef float* lines = <float*>packed.words + (leader * self.d + panel - leader) * LANES
        cdef double length2, unit = self.frame.unit
        cdef const double* center
        cdef vf[LANES] square
        cdef vd limit = splat_d(FARTHEST)
        cdef Measures measures = measures_from(packed.measures, panel * LANES)
        cdef int i
        for piece in range(self.width // LANES):
            for i in range(LANES):
                center = centers.at(members[min(i, count - 1)]) + piece * LANES
                square[i] = narrow(
                    min_d(max_d(load_d(center) * splat_d(unit), -limit), limit),
                    min_d(max_d(load_d(center + DLANES) * splat_d(unit), -limit), limit),
                )
            transpose_f(square)
            for j in range(min(LANES, self.d - piece * LANES)):
                store_f(lines + (piece * LANES + j) * step, square[j])
        for i in range(count):
            if not note_length(measures, i, centers.length2[members[i]] * unit * unit):
                center, length2 = centers.at(members[i]), 0
                for j in range(self.d):
                    length2 += <double>clamped(center[j] * unit) * clamped(center[j] * unit)
                note_length(measures, i, length2)

    cdef void score(
        self, const Packed* rows, const int* listed, int count, const Packed* centers, Py_ssize_t panel, int panels,
        float* scores,
    ) noexcept nogil:
        cdef const Entry* entries
        cdef Py_ssize_t size
        cdef const float* lines
        cdef const float* bases
        cdef float* out
        cdef float base
        cdef int i, p, bundle
        for bundle in range((panels + BUNDLE - 1) // BUNDLE):
            p = bundle * BUNDLE
            lines, bases = <float*>centers.words + (panel + p) * self.d * LANES, centers.base + (panel + p) * LANES
            for i in range(min(count, LANES)):
                entries, base = self.entries_of(rows, listed[i]), rows.base[listed[i]]
                size, out = self.entries_of(rows, listed[i] + 1) - entries, scores + (i * panels + p) * LANES
                if panels - p >= 4:
                    score_entries(entries, size, lines, bases, base, out, 4)
                elif panels - p == 3:
                    score_entries(entries, size, lines, bases, base, out, 3)
                elif panels - p == 2:
                    score_entries(entries, size, lines, bases, base, out, 2)
                else:
                    score_entries(entries, size, lines, bases, base, out, 1)
