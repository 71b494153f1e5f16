# Nearest centres in plain float64, a row to a lane, after boxes have ruled most centres out.
# The functions take d as an argument so that inlining can make it a constant.

cdef enum:
    UNROLL = 4  # vectors of rows in flight


cdef struct Shortlists:
    # For each of FAN boxes, the centres that one of its rows might choose, in rising order.
    int* centers
    int[FAN] counts


cdef inline vd squares_to(const double* lanes, Py_ssize_t stride, const double* center, Py_ssize_t d) noexcept nogil:
    """The ordered sum of squared differences, for a vector of rows."""
    cdef vd gap = load_d(lanes) - splat_d(center[0])
    cdef vd squares = gap * gap
    cdef Py_ssize_t j
    for j in range(1, d):
        gap = load_d(lanes + j * stride) - splat_d(center[j])
        squares = squares + gap * gap
    return squares


cdef inline void shortlist(
    const double* boxes, Centers centers, const int* candidates, int count, Shortlists* out, Py_ssize_t d, bint two
) noexcept nogil:
    """Narrow the candidates for FAN boxes at once, keeping the nearest centre of every row, or the nearest `two`.

    Let b be the centre nearest a box's midpoint m, and h the half widths. For a row x in the box
        |x - c|² - |x - b|² ≥ |m - c|² - |m - b|² - 2 Σ hⱼ |cⱼ - bⱼ|,
    so c loses if the right side is positive. Every distance here, and each that the rows would compute,
    is off by less than 2 (d + 2) 2⁻⁵³ (|m - c|² + |h|²), which the margin of 1e-12 covers.
    """
    cdef Py_ssize_t j, width = padded_width(d), k = centers.k
    cdef const double* values = centers.values
    cdef int i, part, box
    cdef unsigned kept
    cdef const double* middles
    cdef vd squares, nearest, second, which, reach, radius2, ceiling
    cdef int[DLANES] leaders
    cdef double[NARROW][DLANES] leader
    for box in range(FAN):
        out.counts[box] = 0
    for part in range(FAN // DLANES):
        middles = boxes + part * DLANES
        nearest = second = splat_d(INFINITY)
        which = radius2 = splat_d(0)
        for i in range(count):
            squares = squares_to(middles, 2 * BOXES, values + candidates[i] * width, d)
            which = where_less_d(squares, nearest, splat_d(candidates[i]), which)
            second = min_d(second, max_d(nearest, squares))
            nearest = min_d(nearest, squares)
        store_ints(leaders, which)
        for j in range(d):
            radius2 = fma_d(load_d(middles + (2 * j + 1) * BOXES), load_d(middles + (2 * j + 1) * BOXES), radius2)
            for box in range(DLANES):
                leader[j][box] = values[leaders[box] * width + j]
        if two:
            reach = sqrt_d(second) + splat_d(2) * sqrt_d(radius2)
            nearest = reach * reach
        ceiling = fma_d(radius2, splat_d(1e-12), nearest + splat_d(1e-300))

        for i in range(count):
            squares = squares_to(middles, 2 * BOXES, values + candidates[i] * width, d)
            reach = splat_d(0)
            for j in range(0 if two else d):
                reach = fma_d(
                    load_d(middles + (2 * j + 1) * BOXES),
                    abs_d(load_d(leader[j]) - splat_d(values[candidates[i] * width + j])),
                    reach,
                )
            kept = at_most_d(squares * splat_d(1 - 1e-12), fma_d(reach, splat_d(2), ceiling))
            if kept:
                for box in range(part * DLANES, (part + 1) * DLANES):
                    out.centers[box * (k + 1) + out.counts[box]] = candidates[i]
                    out.counts[box] += kept >> box % DLANES & 1


cdef inline void search_tile(
    const double* columns, Py_ssize_t stride, Centers centers, const int* candidates, int count,
    int* labels, Ranking* ranking, Py_ssize_t d, bint two,
) noexcept nogil:
    cdef vd[UNROLL] sums, nearest, second, which, rival
    cdef Py_ssize_t j
    cdef vd squares, label
    cdef const double* center
    cdef const double* lanes
    cdef int i, part, v, row
    for part in range(TILE // (UNROLL * DLANES)):
        lanes = columns + part * UNROLL * DLANES
        for v in range(UNROLL):
            nearest[v] = second[v] = splat_d(INFINITY)
            which[v] = rival[v] = splat_d(0)
        for i in range(count):
            center, label = centers.values + candidates[i] * padded_width(d), splat_d(candidates[i])
            for v in range(UNROLL):
                sums[v] = squares_to(lanes + v * DLANES, stride, center, 1)
            for j in range(1, d):
                for v in range(UNROLL):
                    sums[v] = sums[v] + squares_to(lanes + j * stride + v * DLANES, stride, center + j, 1)
            for v in range(UNROLL):
                squares = sums[v]
                if two:
                    rival[v] = where_less_d(
                        squares, nearest[v], which[v], where_less_d(squares, second[v], label, rival[v])
                    )
                    second[v] = min_d(second[v], max_d(nearest[v], squares))
                which[v] = where_less_d(squares, nearest[v], label, which[v])
                nearest[v] = min_d(nearest[v], squares)
        for v in range(UNROLL):
            row = (part * UNROLL + v) * DLANES
            if two:
                store_d(ranking.near + row, nearest[v])
                store_d(ranking.far + row, second[v])
                store_ints(ranking.rival + row, rival[v])
            else:
                store_ints(labels + row, which[v])


cdef int* counting(Arena arena, Py_ssize_t k) except NULL:
    """The shortlist that leaves no centre out."""
    cdef int* numbers = <int*>arena.empty(k, sizeof(int))
    cdef int j
    for j in range(k):
        numbers[j] = j
    return numbers


cdef struct BoxScratch:
    BoxedBlock block
    int* shortlists


@cython.final
cdef class BoxFinder(Finder):
    cdef BoxedPoints points
    cdef BoxScratch* scratch
    cdef int* everyone

    def __init__(self, BoxedPoints points, Centers centers, int threads):
        cdef int worker
        cdef BoxScratch* own
        self.points, self.centers, self.threads, self.arena = points, centers, threads, Arena()
        self.everyone = counting(self.arena, centers.k)
        self.scratch = <BoxScratch*>self.arena.zeros(threads, sizeof(BoxScratch))
        for worker in range(threads):
            own = &self.scratch[worker]
            own.shortlists = <int*>self.arena.empty(2 * FAN * (centers.k + 1), sizeof(int))
            if points.columns == NULL:
                own.block.stride = round_up(points.rows_in(0), TILE) + 8
                own.block.columns = <double*>self.arena.empty(points.d * own.block.stride, sizeof(double))
                own.block.boxes = <double*>self.arena.empty(points.box_values, sizeof(double))

    cdef inline void descend(
        self, Py_ssize_t index, int* labels, Moves* moves, Ranking* ranking, int worker, Py_ssize_t d, bint two
    ) noexcept nogil:
        cdef BoxedBlock block = self.points.fetch(index, self.scratch[worker].block)
        cdef int node, tile, v, first, choices, count = self.points.rows_in(index), k = <int>self.centers.k
        cdef Shortlists nodes, tiles
        cdef Ranking at
        cdef const int* candidates
        cdef int[NODE] found
        cdef bint settled
        nodes.centers = self.scratch[worker].shortlists
        tiles.centers = nodes.centers + FAN * (k + 1)
        if d <= NARROW:
            shortlist(block.boxes + FAN * FAN, self.centers, self.everyone, k, &nodes, d, two)
        for node in range((count + NODE - 1) // NODE):
            candidates, choices = self.everyone, k
            if d <= NARROW:
                candidates, choices = nodes.centers + node * (k + 1), nodes.counts[node]
            settled = d > NARROW or (choices == 1 and not two)
            if not settled:
                shortlist(block.boxes + node * FAN, self.centers, candidates, choices, &tiles, d, two)
            for tile in range(min(FAN, (count - node * NODE + TILE - 1) // TILE)):
                first = node * NODE + tile * TILE
                if not settled:
                    candidates, choices = tiles.centers + tile * (k + 1), tiles.counts[tile]
                if two:
                    at = Ranking(ranking.near + first, ranking.far + first, ranking.rival + first)
                elif choices == 1:
                    for v in range(TILE // LANES):
                        store_i(found + tile * TILE + v * LANES, splat_i(candidates[0]))
                    continue
                search_tile(
                    block.columns + first, block.stride, self.centers, candidates, choices,
                    found + tile * TILE, &at, d, two,
                )
            if not two:
                record_moves(moves, labels, node * NODE, found, min(NODE, count - node * NODE))

    cdef inline void dispatch(
        self, Py_ssize_t block, int* labels, Moves* moves, Ranking* ranking, int worker, bint two
    ) noexcept nogil:
        if self.points.d == 1:
            self.descend(block, labels, moves, ranking, worker, 1, two)
        elif self.points.d == 2:
            self.descend(block, labels, moves, ranking, worker, 2, two)
        elif self.points.d == 3:
            self.descend(block, labels, moves, ranking, worker, 3, two)
        elif self.points.d == 4:
            self.descend(block, labels, moves, ranking, worker, 4, two)
        else:
            self.descend(block, labels, moves, ranking, worker, max(self.points.d, NARROW + 1), two)

    cdef void relabel(self, Py_ssize_t block, int* labels, Moves* moves, int worker) noexcept nogil:
        self.dispatch(block, labels, moves, NULL, worker, False)

    cdef void rank(self, Py_ssize_t block, const int* labels, Ranking ranking, int worker) noexcept nogil:
        self.dispatch(block, NULL, NULL, &ranking, worker, True)

    cdef void try_block(self, Py_ssize_t index, Trial trial, int worker) noexcept nogil:
        cdef BoxedBlock block = self.points.fetch(index, self.scratch[worker].block)
        cdef Py_ssize_t j, d = self.points.d
        cdef int tile, part, c, v, row, count = self.points.rows_in(index), tiles = (count + TILE - 1) // TILE
        cdef const double* weights = self.points.rows.weights
        cdef const double* center
        cdef const double* middles
        cdef double[FAN * FAN] farthest
        cdef double[BOX_BLOCK] weighted
        cdef double unused
        cdef vd gap, squares, gain
        cdef unsigned reached
        cdef uint32_t closer
        for tile in range(round_up(tiles, FAN)):
            farthest[tile] = -1
            if tile < tiles:
                span(trial.near + tile * TILE, TILE, &unused, &farthest[tile])
        if weights:
            memset(weighted + (tiles - 1) * TILE, 0, TILE * sizeof(double))
            memcpy(weighted, weights + index * self.points.block, count * sizeof(double))
        for c in range(self.centers.k):
            center, gain = self.centers.at(c), splat_d(0)
            for part in range((tiles + DLANES - 1) // DLANES):
                # A tile is skipped if its box is farther from the candidate than any of its rows from its owner.
                squares = splat_d(0)
                for j in range(d if d <= NARROW else 0):
                    middles = block.boxes + 2 * j * BOXES + part * DLANES
                    gap = max_d(abs_d(load_d(middles) - splat_d(center[j])) - load_d(middles + BOXES), splat_d(0))
                    squares = fma_d(gap, gap, squares)
                reached = at_most_d(squares, load_d(farthest + part * DLANES))
                while reached:
                    tile = part * DLANES + lowest_bit(reached)
                    reached &= reached - 1
                    closer = 0
                    for v in range(TILE // DLANES):
                        row = tile * TILE + v * DLANES
                        gap = load_d(trial.near + row) - squares_to(block.columns + row, block.stride, center, d)
                        closer |= <uint32_t>at_most_d(splat_d(1e-300), gap) << v * DLANES
                        gap = max_d(gap, splat_d(0))
                        gain = fma_d(gap, load_d(weighted + row), gain) if weights else gain + gap
                    trial.closer[tile * TRIALS + c] = closer
            trial.gains[c] = total(gain)
