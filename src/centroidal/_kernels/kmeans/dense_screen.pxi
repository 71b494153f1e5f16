# The screen for dense rows: vectors are rounded to int16 and multiplied exactly in int32.
#
# Write v = v̂ + e, where v̂ is `step` times integers. Then x·c - x̂·ĉ = e(x)·c + x·e(c) - e(x)·e(c). Since
# 2ab ≤ a²/s + s·b² for any s > 0, taking s = t/r and s = t·r bounds twice its size by r·error(x) + error(c)/r, where
#     error(v) = t·|v|² + (1/t + 64)·|e|².
# |e| is measured, and t is set to its typical share of |v|, where the bound is tightest. Float32 adds less
# than ρ·|v|² with ρ = (d / LANES + 32)·2⁻²³: d / LANES + 4 roundings of 2⁻²⁴ in the sum |v|², and fewer than
# 30 from narrowing the coordinates, measuring e and forming the score.
#
# No overflow: the step keeps every integer within ±32767 and their length within √(2³¹) = 46340, so by
# Cauchy-Schwarz every partial sum of products fits int32.

cdef enum:
    TILE_ROWS = 4 + LANES // 16 * 4  # with two panels, half of the registers hold sums

cdef float ROUNDER = 12582912  # adding 1.5·2²³ leaves the nearest integer in the low bits


cdef struct Staging:
    # Up to LANES vectors in float32, with their lanewise sums of squares and largest magnitudes.
    float* values
    vf[LANES] squares
    vf[LANES] largest
    const int* positions
    const char* upcoming  # input to fetch meanwhile
    Py_ssize_t upcoming_step  # bytes of it for each vector rounded


cdef struct Tile:
    # TILE_ROWS rows, gathered by pointer, and where their scores go.
    const int* rows[TILE_ROWS]
    const int* ahead[TILE_ROWS]  # rows to fetch meanwhile
    float[TILE_ROWS] steps
    float[TILE_ROWS] bases
    const Packed* centers
    Py_ssize_t words, row_step


cdef inline void score_tile(
    const Tile* tile, Py_ssize_t panel, float* scores, int panels, bint fetching
) noexcept nogil:
    """The register tile: rows against one or two panels."""
    cdef vi[TILE_ROWS][2] sums
    cdef vi[2] across
    cdef vf[2] steps, bases
    cdef vi word
    cdef Py_ssize_t w, words = tile.words
    cdef const int* lanes = tile.centers.words + panel * words * LANES
    cdef int r, p
    for r in range(TILE_ROWS):
        for p in range(panels):
            sums[r][p] = splat_i(0)
    for w in range(words):
        if fetching and w % 16 == 0:
            for r in range(TILE_ROWS):
                prefetch(tile.ahead[r] + w + 15)
        for p in range(panels):
            across[p] = load_i(lanes + (p * words + w) * LANES)
        for r in range(TILE_ROWS):
            word = splat_i(tile.rows[r][w])
            for p in range(panels):
                sums[r][p] = dot_pairs(sums[r][p], word, across[p])
    for p in range(panels):
        steps[p] = load_f(tile.centers.measures.step + (panel + p) * LANES)
        bases[p] = load_f(tile.centers.base + (panel + p) * LANES)
    for r in range(TILE_ROWS):
        for p in range(panels):
            store_f(
                scores + p * LANES,
                fma_f(to_float(sums[r][p]) * steps[p], splat_f(tile.steps[r]), bases[p] + splat_f(tile.bases[r])),
            )
        scores += tile.row_step


cdef void score_one(const Tile* tile, Py_ssize_t panel, float* scores) noexcept nogil:
    score_tile(tile, panel, scores, 1, False)


cdef void score_two(const Tile* tile, Py_ssize_t panel, float* scores) noexcept nogil:
    score_tile(tile, panel, scores, 2, False)


cdef void score_one_fetching(const Tile* tile, Py_ssize_t panel, float* scores) noexcept nogil:
    score_tile(tile, panel, scores, 1, True)


cdef void score_two_fetching(const Tile* tile, Py_ssize_t panel, float* scores) noexcept nogil:
    score_tile(tile, panel, scores, 2, True)


# Called through a table, so that each has the registers to itself. Inlined, they spill their row pointers.
ctypedef void (*Scorer)(const Tile*, Py_ssize_t, float*) noexcept nogil
cdef Scorer[4] SCORERS = [score_one, score_two, score_one_fetching, score_two_fetching]


@cython.final
cdef class DensePoints(ScreenedPoints):
    cdef Py_ssize_t row_words
    cdef float longest, balance  # the integer vectors' length, and t

    def __init__(self, Rows rows, Team team, Py_ssize_t block, bint keep):
        self.describe(rows, team, block, False)
        self.row_words = self.center_words = (self.d + 1) // 2
        self.panel_cost, self.staged_rows = self.d / 4.0 + 3, max(1, min(LANES, (1 << 16) // self.width))
        self.rounding = (self.d / <double>LANES + 32) * ROUNDING
        self.longest = (46339 - sqrt(self.d) / 2) / (1 + self.rounding)
        self.balance = sqrt(self.d / 12.0) / self.longest
        # Among many columns means of rows lie much closer together than rows do, so it pays to look at more.
        cdef int sampled = <int>min(self.n, max(3, min(SAMPLE, self.n // 16, (1 << 20) // self.width)))
        self.frame = find_frame(self, sampled, <int>min(self.n // 64, 1024) if self.d > 64 else 0)
        if keep:
            self.keep_packed()
            if is_column_major(rows) and self.afford(row_major_size(rows) * 1.2):
                self.rows = row_major(rows, team, fits_float32(rows))

    cdef Py_ssize_t words_before(self, Py_ssize_t block) noexcept nogil:
        return block * (self.block * self.row_words + 16)  # with room for the last row's spill

    cdef inline bint stage(self, Staging* staging, int i, const void* vector, layout.Kind kind) noexcept nogil:
        """Put a vector into the frame. Returns False if a coordinate was clamped or is NaN."""
        cdef float* out = staging.values + i * self.width
        cdef Frame frame = self.frame
        cdef vf value, squares = splat_f(0), largest = splat_f(0), limit = splat_f(FARTHEST)
        cdef Py_ssize_t v, d = self.d
        for v in range(self.width // LANES):
            value = framed(frame, vector, v * LANES, d, kind)
            store_f(out + v * LANES, value)
            squares, largest = fma_f(value, value, squares), max_f(largest, abs_f(value))
        staging.squares[i], staging.largest[i] = squares, largest
        if at_most_f(squares, splat_f(UNCLAMPED)) == ALL_LANES:
            return True
        squares = splat_f(0)
        for v in range(self.width // LANES):
            value = min_f(max_f(load_f(out + v * LANES), -limit), limit)
            store_f(out + v * LANES, value)
            squares = fma_f(value, value, squares)
        staging.squares[i], staging.largest[i] = squares, limit
        return False

    cdef void quantize(self, Staging* staging, int count, int* words, Measures measures) noexcept nogil:
        """Round staged vectors into their positions, which rise: each may spill a little into the next."""
        cdef int i
        cdef Py_ssize_t v, width = self.width, row_words = self.row_words
        cdef float[LANES] steps, gains, lengths2, error_terms
        cdef vf value, rounded, error, errors, rounder = splat_f(ROUNDER)
        cdef int* out
        cdef const char* upcoming = staging.upcoming
        cdef Py_ssize_t upcoming_step = staging.upcoming_step
        for i in range(count, LANES):
            staging.squares[i] = staging.largest[i] = splat_f(0)
        cdef vf length2 = fold_sums(staging.squares), largest = fold_maxima(staging.largest)
        cdef vf step = max_f(sqrt_f(length2) * splat_f(1 / self.longest), largest * splat_f(1 / 32766.0))
        step = max_f(step, splat_f(1e-17))
        store_f(steps, step)
        store_f(gains, splat_f(1) / step)
        for i in range(count):
            out, errors = words + staging.positions[i] * row_words, splat_f(0)
            for v in range(width // LANES):
                value = load_f(staging.values + i * width + v * LANES) * splat_f(gains[i])
                prefetch_far(upcoming)
                prefetch_far(upcoming + upcoming_step // 2)
                upcoming += upcoming_step
                rounded = value + rounder
                store_shorts(out + v * DLANES, bits_of(rounded))
                error = value - (rounded - rounder)
                errors = fma_f(error, error, errors)
            staging.squares[i] = errors
        errors = fold_sums(staging.squares) * step * step * splat_f(1 / self.balance + 64)
        errors = fma_f(length2, splat_f(self.balance), errors) * splat_f(1 + self.rounding)
        errors = where_equal_f(bits_of(largest), bits_of(splat_f(FARTHEST)), -errors, errors)
        v = staging.positions[0]
        if count == LANES and staging.positions[LANES - 1] == v + LANES - 1:
            store_f(measures.step + v, step)
            store_f(measures.length2 + v, length2)
            store_f(measures.error + v, errors)
            return
        store_f(lengths2, length2)
        store_f(error_terms, errors)
        for i in range(count):
            v = staging.positions[i]
            measures.step[v], measures.length2[v], measures.error[v] = steps[i], lengths2[i], error_terms[i]

    cdef void pack_rows(self, Cursor* cursor, Packed rows, Packer* packer) noexcept nogil:
        cdef Staging staging
        cdef int i, batch, start, count
        cdef bint in_place = self.rows.columns == NULL and lies_ready(self.rows, self.frame, &self.rows.values)
        cdef bint streaming = rows_are_contiguous(self.rows) and cursor.count == self.block
        staging.values, staging.upcoming = packer.staged, <char*>packer.staged
        staging.upcoming_step = self.d * self.rows.values.size * LANES // self.width if streaming else 0
        for batch in range((cursor.count + self.staged_rows - 1) // self.staged_rows):
            start = batch * self.staged_rows
            count = min(self.staged_rows, cursor.count - start)
            if in_place and self.rows.values.kind == layout.UINT8:
                self.stage_in_place(&staging, cursor, start, count, layout.UINT8)
            elif in_place and self.rows.values.kind == layout.FLOAT32:
                self.stage_in_place(&staging, cursor, start, count, layout.FLOAT32)
            elif in_place:
                self.stage_in_place(&staging, cursor, start, count, layout.FLOAT64)
            else:
                for i in range(count):
                    self.stage_loaded(&staging, cursor, start, i)
            staging.positions = cursor.listed + start
            if streaming:
                staging.upcoming = self.rows.values.data + (cursor.first + start + count) * self.rows.row_stride
            self.quantize(&staging, count, rows.words, rows.measures)

    cdef inline void stage_in_place(
        self, Staging* staging, Cursor* cursor, int start, int count, layout.Kind kind
    ) noexcept nogil:
        """Rows that lie ready skip the loader, unless a value needs a closer look."""
        cdef const char* data = self.rows.values.data + cursor.first * self.rows.row_stride
        cdef int i
        for i in range(count):
            if not self.stage(staging, i, data + cursor.listed[start + i] * self.rows.row_stride, kind):
                self.stage_loaded(staging, cursor, start, i)

    cdef void stage_loaded(self, Staging* staging, Cursor* cursor, int start, int i) noexcept nogil:
        cdef const double* values = self.point(cursor, start + i).values
        if not self.stage(staging, i, values, layout.FLOAT64) and not all_usable(values, self.d):
            self.team.fail(BAD_VALUE)
            self.stage(staging, i, self.frame.shift, layout.FLOAT64)

    cdef void pack_panel(
        self, Centers centers, const int* members, int count, Packed packed, Py_ssize_t panel, Packer* packer
    ) noexcept nogil:
        cdef Staging staging
        cdef int* by_row = <int*>(packer.staged + self.staged_rows * self.width)
        cdef int* words
        cdef Measures measures
        cdef Py_ssize_t w, row_words = self.row_words
        cdef int i, batch, start, size
        staging.values, staging.positions = packer.staged, ALL_ROWS
        staging.upcoming, staging.upcoming_step = <char*>packer.staged, 0
        for batch in range((count + self.staged_rows - 1) // self.staged_rows):
            start = batch * self.staged_rows
            size = min(self.staged_rows, count - start)
            words = packed.words + panel * LANES * row_words + start
            measures = measures_from(packed.measures, panel * LANES + start)
            for i in range(size):
                self.stage(&staging, i, centers.at(members[start + i]), layout.FLOAT64)
            self.quantize(&staging, size, by_row, measures)
            for i in range(size):
                measures.step[i] *= -2
            for w in range(row_words):
                for i in range(size):
                    words[w * LANES + i] = by_row[i * row_words + w]

    cdef void score(
        self, const Packed* rows, const int* listed, int count, const Packed* centers, Py_ssize_t panel, int panels,
        float* scores,
    ) noexcept nogil:
        cdef Tile tile
        cdef int r, row, part, first, pair, last = (panels - 1) // 2 * 2
        cdef bint fetching = count >= 2 * LANES
        cdef float* out
        tile.centers, tile.words, tile.row_step = centers, self.row_words, panels * LANES
        for part in range((min(count, LANES) + TILE_ROWS - 1) // TILE_ROWS):
            first = part * TILE_ROWS
            for r in range(TILE_ROWS):
                row = listed[min(first + r, count - 1)]
                tile.rows[r] = rows.words + row * tile.words
                tile.steps[r], tile.bases[r] = rows.measures.step[row], rows.base[row]
            for r in range(TILE_ROWS if fetching else 0):
                tile.ahead[r] = rows.words + listed[first + LANES + r] * tile.words
            out = scores + first * tile.row_step
            for pair in range(0, last, 2):
                SCORERS[1](&tile, panel + pair, out + pair * LANES)
            SCORERS[2 * fetching + (last + 1 < panels)](&tile, panel + last, out + last * LANES)
