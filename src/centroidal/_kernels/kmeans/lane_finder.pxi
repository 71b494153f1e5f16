# Nearest centres in float32, a row to a lane. For one pass over few centres or few columns this costs less than
# packing the rows for the screen.
#
# In the frame |x - c|² = |x|² + |c|² - 2 x·c, and |x|² is the same for every centre. Narrowing and adding up the
# other two terms is off by less than (d + 6)·2⁻²⁴·|c|·(|c| + 2|x|). With ρ = (d + 16)·2⁻²³, and |x| as one more
# column, the score
#     |c|² - 2 x·c - slack,   slack = ρ·|c|·(|c| + 2|x|),
# is therefore too low, but by less than twice the slack. A row is settled if its best score is still the least
# with that added, and with ρ·|x|²/10⁸ for the rounding of the float64 distances that define the label.

cdef enum:
    LANE_CENTERS = 4  # scored at a time
    MOST_LANE_CENTERS = 1 << 16  # keeps the search of a block short


cdef struct Standings:
    # For a tile of rows: the two least scores, and whose the first is.
    vf[2] best, second
    vi[2] label


cdef inline void score_lanes(
    const float* tile, const float* terms, Py_ssize_t step, Py_ssize_t d, int first, Standings* standings,
    const char* ahead, Py_ssize_t pace,
) noexcept nogil:
    """The register tile. Each centre has `step` terms, which start with its d + 1 factors and its constant."""
    cdef vf[LANE_CENTERS][2] sums
    cdef vf[2] values
    cdef vf score
    cdef Py_ssize_t j
    cdef int c, half
    for c in range(LANE_CENTERS):
        sums[c][0] = sums[c][1] = splat_f(terms[c * step + d + 1])
    for j in range(d + 1):
        prefetch_far(ahead + j * pace)
        prefetch_far(ahead + j * pace + pace // 2)
        for half in range(2):
            values[half] = load_f(tile + j * LANE_ROWS + half * LANES)
        for c in range(LANE_CENTERS):
            for half in range(2):
                sums[c][half] = fma_f(values[half], splat_f(terms[c * step + j]), sums[c][half])
    for c in range(LANE_CENTERS):
        for half in range(2):
            score = sums[c][half]
            standings.label[half] = where_less_fi(
                score, standings.best[half], splat_i(first + c), standings.label[half]
            )
            standings.second[half] = min_f(standings.second[half], max_f(standings.best[half], score))
            standings.best[half] = min_f(standings.best[half], score)


cdef struct LaneScratch:
    float* tiles
    double* loaded  # rows on their way into a tile, or doubtful ones column by column


@cython.final
cdef class LaneFinder(Finder):
    cdef LanePoints points
    cdef Cursor* cursors
    cdef LaneScratch* scratch
    cdef float* terms
    cdef float* lengths  # |c|
    cdef int* everyone
    cdef Py_ssize_t step
    cdef float rounding  # ρ

    def __init__(self, LanePoints points, Centers centers, int threads):
        cdef Arena arena = Arena()
        cdef int worker, tiles = points.block // LANE_ROWS if points.by_column else 1
        self.points, self.centers, self.threads, self.arena = points, centers, threads, arena
        self.step, self.rounding = round_up(points.d, LANES) + 2, (points.d + 16) * ROUNDING
        self.terms = <float*>arena.empty(round_up(centers.k, LANES), (self.step + 1) * sizeof(float))
        self.lengths = self.terms + round_up(centers.k, LANES) * self.step
        self.everyone = counting(arena, centers.k)
        self.cursors = points.cursors(arena, threads)
        self.scratch = <LaneScratch*>arena.empty(threads, sizeof(LaneScratch))
        for worker in range(threads):
            self.scratch[worker].tiles = <float*>arena.empty(tiles * points.tile_size, sizeof(float))
            self.scratch[worker].loaded = <double*>arena.empty(points.d, TILE * sizeof(double))

    cdef void sync(self) noexcept nogil:
        cdef Py_ssize_t batch, c, v, d = self.points.d, k = self.centers.k
        cdef vf[LANES] squares
        cdef vf value
        cdef float[LANES] lengths2
        cdef float* terms
        cdef Frame frame = self.points.frame
        for batch in range((k + LANES - 1) // LANES):
            for c in range(LANES):
                terms, squares[c] = self.terms + (batch * LANES + c) * self.step, splat_f(0)
                for v in range((d + LANES - 1) // LANES if batch * LANES + c < k else 0):
                    value = framed(frame, self.centers.at(batch * LANES + c), v * LANES, d, layout.FLOAT64)
                    squares[c] = fma_f(value, value, squares[c])
                    store_f(terms + v * LANES, value * splat_f(-2))
            store_f(lengths2, fold_sums(squares))
            store_f(self.lengths + batch * LANES, sqrt_f(load_f(lengths2)))
            for c in range(batch * LANES, min((batch + 1) * LANES, round_up(k, LANE_CENTERS))):
                terms = self.terms + c * self.step
                terms[d], terms[d + 1] = -2 * self.rounding * self.lengths[c], lengths2[c % LANES] * (1 - self.rounding)
                if c >= k or not self.lengths[c] < FARTHEST:
                    # No row within a tenth of FARTHEST scores less than this against a centre beyond it.
                    memset(terms, 0, (d + 1) * sizeof(float))
                    terms[d + 1], self.lengths[c] = FARTHEST * FARTHEST / 2, INFINITY

    cdef void relabel(self, Py_ssize_t block, int* labels, Moves* moves, int worker) noexcept nogil:
        cdef LaneScratch own = self.scratch[worker]
        cdef Py_ssize_t first = block * self.points.block
        cdef int part, row, doubts = 0, count = self.points.rows_in(block)
        cdef int[LONGEST_LANE_BLOCK + LANES] found, doubtful
        cdef float* tile = own.tiles
        cdef unsigned lanes
        if self.points.by_column:
            self.points.fill_block(first, count, own.tiles)
        for part in range((count + LANE_ROWS - 1) // LANE_ROWS):
            row = part * LANE_ROWS
            if self.points.by_column:
                tile = own.tiles + part * self.points.tile_size
            else:
                self.points.fill_tile(first + row, min(LANE_ROWS, count - row), tile, own.loaded)
            lanes = self.search(tile, found + row, self.points.upcoming(first + row))
            lanes &= (1ULL << min(LANE_ROWS, count - row)) - 1
            while lanes:
                doubtful[doubts] = row + lowest_bit(lanes)
                doubts, lanes = doubts + 1, lanes & (lanes - 1)
        for part in range((doubts + TILE - 1) // TILE):
            self.recheck(first, doubtful + part * TILE, min(TILE, doubts - part * TILE), found, worker)
        record_moves(moves, labels, 0, found, count)

    cdef unsigned search(self, float* tile, int* found, Stretch upcoming) noexcept nogil:
        """Label a tile, and return a bit for each row that stays in doubt."""
        cdef Py_ssize_t j, d = self.points.d, k = self.centers.k
        cdef Standings standings
        cdef vf[2][2] squares
        cdef vf value, length, reach, slack
        cdef int group, half, groups = (k + LANE_CENTERS - 1) // LANE_CENTERS
        cdef Py_ssize_t pace = upcoming.size // (groups * (d + 1)) + 1
        cdef unsigned settled = 0
        for half in range(2):
            squares[0][half] = squares[1][half] = splat_f(0)
            standings.best[half] = standings.second[half] = splat_f(NO_CENTER)
            standings.label[half] = splat_i(0)
        for j in range(d):
            for half in range(2):
                value = load_f(tile + j * LANE_ROWS + half * LANES)
                squares[0][half], squares[1][half] = squares[1][half], fma_f(value, value, squares[0][half])
        for half in range(2):
            store_f(tile + d * LANE_ROWS + half * LANES, sqrt_f(squares[0][half] + squares[1][half]))
        for group in range(groups):
            score_lanes(
                tile, self.terms + group * LANE_CENTERS * self.step, self.step, d, group * LANE_CENTERS, &standings,
                upcoming.start + group * (d + 1) * pace, pace,
            )
        for half in range(2):
            store_i(found + half * LANES, standings.label[half])
            length = load_f(tile + d * LANE_ROWS + half * LANES)
            reach = from_bits(look_up(self.lengths, k, found + half * LANES))
            slack = fma_f(reach, reach + length + length, length * length * splat_f(1e-8)) * splat_f(2 * self.rounding)
            settled |= (
                at_most_f(standings.best[half] + slack + splat_f(UNDERFLOW), standings.second[half])
                & at_most_f(length, splat_f(FARTHEST / 10))
            ) << half * LANES
        return ~settled

    cdef void recheck(self, Py_ssize_t first, const int* listed, int count, int* found, int worker) noexcept nogil:
        """Settle up to TILE rows in float64: one by one, or side by side if that is quicker."""
        cdef Cursor* cursor = walk(self.cursors + worker * CURSOR_STEP, first, listed, count)
        cdef double* columns = self.scratch[worker].loaded
        cdef Py_ssize_t j, d = self.points.d
        cdef const Point* point
        cdef int[TILE] labels
        cdef bint together = count * (d + 40) > 24 * d
        cdef int i
        for i in range(count):
            point = self.points.point(cursor, i)
            if not all_usable(point.values, d):
                self.points.team.fail(BAD_VALUE)
            for j in range(d if together else 0):
                columns[j * TILE + i] = point.values[j]
            if not together:
                labels[i] = nearest_center(self.centers, point)
        if together:
            fill_last_tile(columns, TILE, d, count)
            search_tile(columns, TILE, self.centers, self.everyone, <int>self.centers.k, labels, NULL, d, False)
        for i in range(count):
            found[listed[i]] = labels[i]
