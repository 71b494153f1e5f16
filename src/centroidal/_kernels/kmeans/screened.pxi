# The low-precision screen: what its dense and sparse forms share.
#
# In the frame, each vector v gets a `slack`, its share of the worst error, and a `base` = |v|² - slack. The score
# of a pair,
#     base(x) + base(c) - 2 · (approximate x·c),
# then satisfies  score ≤ |x - c|² ≤ score + 2 (slack(x) + slack(c)).
#
# Each form of the screen proves that  slack(v) = ρ·|v|² + r·error(v)  will do for its own ρ and `error`, whatever
# r between 1/64 and 1 the rows take, if the centres take 1/r. It is tightest when r is about |c| / |x|, which is
# small for means of noisy rows.
#
# Coordinates are clamped to ±FARTHEST. Clamping never lengthens a distance, so the left side still holds; a
# clamped vector has infinite slack, so the right side does too.

cdef float UNCLAMPED = 0.99 * FARTHEST * FARTHEST  # no coordinate has been clamped if |v|² is below this


cdef struct Measures:
    # For each of some vectors: the size of its integer step, |v|², and its error, negated if it was clamped.
    float* step
    float* length2
    float* error


cdef struct Packed:
    # Vectors as 32-bit words. Rows lie one after another. Centres lie in panels of LANES, word by word.
    int* words
    Measures measures
    float* base
    float* slack
    Py_ssize_t first  # rows only: the index of the first
    Py_ssize_t panels  # centres only


cdef struct Packer:
    # One worker's scratch.
    Cursor* cursor
    float* staged
    Packed rows


cdef Measures new_measures(Arena arena, Py_ssize_t count) except *:
    cdef Py_ssize_t padded = round_up(count, LANES)
    cdef float* values = <float*>arena.empty(3 * padded, sizeof(float))
    cdef int part
    for part in range(3):
        store_f(values + (part + 1) * padded - LANES, splat_f(0))
    return Measures(values, values + padded, values + 2 * padded)


cdef inline Measures measures_from(Measures all, Py_ssize_t first) noexcept nogil:
    return Measures(all.step + first, all.length2 + first, all.error + first)


cdef int add_terms(Packed* packed, Arena arena, Py_ssize_t count) except -1:
    packed.base = <float*>arena.zeros(2 * round_up(count, LANES), sizeof(float))
    packed.slack = packed.base + round_up(count, LANES)
    return 0


cdef void set_terms(Packed packed, Py_ssize_t count, float rounding, float ratio) noexcept nogil:
    cdef Py_ssize_t v
    cdef vf length2, error, slack
    cdef vi infinite = bits_of(splat_f(INFINITY))
    for v in range((count + LANES - 1) // LANES):
        length2, error = load_f(packed.measures.length2 + v * LANES), load_f(packed.measures.error + v * LANES)
        slack = fma_f(abs_f(error), splat_f(ratio), fma_f(length2, splat_f(rounding), splat_f(UNDERFLOW)))
        store_f(packed.base + v * LANES, length2 - slack)
        store_i(packed.slack + v * LANES, where_less_i(bits_of(error), splat_i(0), infinite, bits_of(slack)))


cdef void prepare_block(void* context, Py_ssize_t block, int worker) noexcept nogil:
    (<ScreenedPoints>context).fetch(block, ALL_ROWS, 0, &(<ScreenedPoints>context).packers[worker])


cdef class ScreenedPoints(Points):
    cdef Frame frame
    cdef float rounding  # ρ
    cdef Py_ssize_t center_words
    cdef int staged_rows  # vectors that are narrowed at a time, for dense rows
    cdef double panel_cost  # rough cycles to score one row against 16 centres
    cdef Packed kept  # all rows, if there is room
    cdef char* ready  # or NULL. Says which blocks of `kept` have been filled.
    cdef Packer* packers

    cdef Py_ssize_t words_before(self, Py_ssize_t block) noexcept nogil:
        """How many words the packed rows of earlier blocks take."""
        return 0

    cdef int keep_packed(self) except -1:
        if self.afford(4.0 * self.words_before(self.blocks) + 12.0 * self.n):
            self.kept.words = <int*>self.arena.empty(self.words_before(self.blocks), sizeof(int))
            self.kept.measures = new_measures(self.arena, self.n)
            self.ready = <char*>self.arena.zeros(self.blocks, 1)
        return 0

    cdef Packer* new_packers(self, Arena arena, int threads) except NULL:
        cdef Packer* packers = <Packer*>arena.zeros(threads, sizeof(Packer))
        cdef Cursor* cursors = self.cursors(arena, threads)
        cdef int worker
        cdef Py_ssize_t block, block_words = 0
        for block in range(0 if self.ready else self.blocks):
            block_words = max(block_words, self.words_before(block + 1) - self.words_before(block))
        for worker in range(threads):
            packers[worker].cursor = cursors + worker * CURSOR_STEP
            packers[worker].staged = <float*>arena.empty(2 * self.staged_rows * self.width, sizeof(float))
            if self.ready == NULL:
                packers[worker].rows.words = <int*>arena.empty(block_words, sizeof(int))
                packers[worker].rows.measures = new_measures(arena, self.block)
                memset(packers[worker].rows.measures.step, 0, 3 * self.block * sizeof(float))
            add_terms(&packers[worker].rows, arena, self.block)
        return packers

    cdef int prepare_all(self) except -1:
        cdef Arena scratch = Arena()
        cdef int threads = <int>min(self.team.threads, self.blocks)
        self.packers = self.new_packers(scratch, threads)
        with nogil:
            self.team.run(prepare_block, <void*>self, self.blocks if self.ready else 0, threads)
        return finish(self.team, self.rows)

    cdef Packed fetch(self, Py_ssize_t block, const int* listed, int count, Packer* packer) noexcept nogil:
        """A block in which at least the listed rows are packed."""
        cdef Packed rows = packer.rows
        rows.first = block * self.block
        if self.ready:
            rows.words = self.kept.words + self.words_before(block)
            rows.measures = measures_from(self.kept.measures, rows.first)
            if self.ready[block]:
                return rows
            listed, count, self.ready[block] = ALL_ROWS, self.rows_in(block), True
        self.pack_rows(walk(packer.cursor, rows.first, listed, count), rows, packer)
        return rows

    cdef Finder finder(self, Centers centers, int threads, bint repeated):
        return ScreenFinder(self, centers, threads, repeated)

    cdef void pack_rows(self, Cursor* cursor, Packed rows, Packer* packer) noexcept nogil:
        """Pack the cursor's rows, and fail the team if one has an unusable value."""

    cdef void pack_panel(
        self, Centers centers, const int* members, int count, Packed packed, Py_ssize_t panel, Packer* packer
    ) noexcept nogil:
        """Pack up to LANES centres into a panel."""

    cdef void score(
        self, const Packed* rows, const int* listed, int count, const Packed* centers, Py_ssize_t panel, int panels,
        float* scores,
    ) noexcept nogil:
        """Score the first LANES of `count` listed rows against some panels, and fetch the next into cache.

        A row's scores lie together.
        """
