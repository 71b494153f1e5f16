# Clusters over rows in this process. Totals change only for rows that move.
#
# Bits do not depend on the thread count, because the order of every sum is fixed by the data. With few centres,
# each stripe of blocks adds its moves to totals of its own while the rows are in cache, and stripes are merged
# in order. With many, moves are listed first, and each thread then replays them for a range of clusters.

cdef enum:
    MOST_STRIPES = 32

# A cluster is summed afresh once this many times its cost has been subtracted from it. A huge row that
# passes through does that, and so does a large offset. Such totals are still good to 1e-9, and final ones to 1e-13.
cdef double CHURN_LIMIT = 1e7
cdef double FINAL_CHURN_LIMIT = 1e3
cdef double OUTFLOW_LIMIT = 64


cdef void sweep_stripe(void* partition, Py_ssize_t stripe, int worker) noexcept nogil:
    (<Partition>partition).sweep(stripe, worker)


cdef void replay_range(void* partition, Py_ssize_t part, int worker) noexcept nogil:
    (<Partition>partition).replay(part, worker)


@cython.final
cdef class Partition(Clusters):
    cdef Points points
    cdef Finder finder  # None if the labels are given
    cdef int* labels  # in working order
    cdef object label_array
    cdef Cursor* cursors
    cdef Py_ssize_t stripes  # 0 if moves are listed and replayed
    cdef double* stripe_sums
    cdef Tally* stripe_tallies
    cdef Py_ssize_t sums_step, tallies_step
    cdef char[MOST_STRIPES] stirred  # whether any row of the stripe moved
    cdef Moves* moves  # for each block, or with stripes for each worker
    cdef char* stale  # clusters being summed afresh
    cdef bint recounting
    cdef int ranges

    def __init__(self, Points points, Py_ssize_t k, int threads, bint searching=True):
        cdef Py_ssize_t block, room = points.rows_in(0) + LANES
        self.allocate(points.team, k, points.d, points.sparse, points.useful_threads(k, threads))
        self.points, self.total_weight = points, points.rows.total_weight
        if searching:
            self.finder = points.finder(self.centers, self.threads, True)
        self.label_array = np.empty(points.n, "i")
        self.labels = <int*>address(self.label_array)
        self.cursors = points.cursors(self.arena, self.threads)
        self.stale = <char*>self.arena.zeros(k, 1)

        cdef Py_ssize_t stripes = min(MOST_STRIPES, points.blocks)
        cdef double entries = index_at(&points.rows.starts, points.n) if points.sparse else points.n * self.width
        if stripes > 1 and <double>stripes * k * (self.width + 5) < min(entries / 12, 4e6):
            self.stripes, self.sums_step, self.tallies_step = stripes, round_up(k * self.width, 8), round_up(k, 8)
            self.stripe_sums = <double*>self.arena.zeros(stripes, self.sums_step * sizeof(double))
            self.stripe_tallies = <Tally*>self.arena.zeros(stripes, self.tallies_step * sizeof(Tally))
        cdef Py_ssize_t lists = self.threads if self.stripes else points.blocks
        cdef int* space = <int*>self.arena.empty(lists, 2 * room * sizeof(int))
        self.moves = <Moves*>self.arena.zeros(lists, sizeof(Moves))
        for block in range(lists):
            self.moves[block] = Moves(space + 2 * block * room, space + (2 * block + 1) * room, 0)

    cdef void restart(self) noexcept nogil:
        """Take every row out of its cluster, so that the centres may be written directly."""
        memset(self.labels, -1, self.points.n * sizeof(int))
        cdef Py_ssize_t j
        for j in range(self.k):
            if not self.interrupted(j):
                memset(self.sums_of(j), 0, self.width * sizeof(double))
        memset(self.tallies, 0, self.k * sizeof(Tally))
        self.finder.restart()

    cdef void start_from(self, const double* centers) noexcept nogil:
        """Assign the rows afresh to k padded vectors."""
        cdef Py_ssize_t j
        self.restart()
        for j in range(self.k):
            self.place(j, centers + j * self.width)
        self.assign()

    cdef Py_ssize_t assign(self) noexcept nogil:
        cdef Py_ssize_t j
        for j in range(self.k):
            self.centers.spread[j] = self.tallies[j].cost / max(self.tallies[j].weight, 1e-300)
        self.finder.sync()
        memset(self.centers.drift, 0, self.k * sizeof(double))
        cdef Py_ssize_t moved = self.run_pass(False)
        self.repair()
        return moved

    cdef bint repair(self) noexcept nogil:
        return self.recount(CHURN_LIMIT)

    cdef bint recount(self, double churn_limit) noexcept nogil:
        """Sum afresh the clusters whose totals have lost too many digits; all of them if the limit is negative."""
        cdef Py_ssize_t j
        cdef Tally* tally
        cdef bint needed = False
        for j in range(self.k):
            tally = &self.tallies[j]
            self.stale[j] = churn_limit < 0 or tally.churn > churn_limit * tally.cost
            self.stale[j] |= tally.outflow > OUTFLOW_LIMIT * tally.weight
            if self.stale[j]:
                needed = True
                memset(tally, 0, sizeof(Tally))
                memset(self.sums_of(j), 0, self.width * sizeof(double))
        if needed and not self.team.stopped():
            self.run_pass(True)
        return needed

    cdef void settle(self) noexcept nogil:
        self.recount(-1 if self.points.n * self.width < 4096 else FINAL_CHURN_LIMIT)

    cdef Py_ssize_t run_pass(self, bint recounting) noexcept nogil:
        cdef Py_ssize_t block, moved = 0
        self.recounting = recounting
        self.team.run(sweep_stripe, <void*>self, self.stripes or self.points.blocks, self.threads)
        if self.team.stopped():
            return 0
        for block in range(self.stripes or self.points.blocks):
            moved += <int>self.stirred[block] if self.stripes else self.moves[block].count
        if self.stripes:
            self.merge_stripes()
        elif moved:
            self.ranges = <int>min(self.threads, self.k, 1 + moved * (self.width + 32) // 8192)
            self.team.run(replay_range, <void*>self, self.ranges, self.threads)
        return moved

    cdef void sweep(self, Py_ssize_t stripe, int worker) noexcept nogil:
        cdef Moves moves = self.moves[worker if self.stripes else stripe]
        cdef Py_ssize_t block, blocks = self.points.blocks
        cdef bint moved = False
        if not self.stripes:
            self.list_moves(stripe, &moves, worker)
            self.moves[stripe].count = moves.count
            return
        for block in range(blocks * stripe // self.stripes, blocks * (stripe + 1) // self.stripes):
            self.list_moves(block, &moves, worker)
            if block % 8 == 7 and self.team.stopped():
                return
            self.apply(
                block, moves, self.stripe_sums + stripe * self.sums_step,
                self.stripe_tallies + stripe * self.tallies_step, 0, <int>self.k, worker,
            )
            moved |= moves.count != 0
        self.stirred[stripe] = moved

    cdef void list_moves(self, Py_ssize_t block, Moves* moves, int worker) noexcept nogil:
        cdef int* labels = self.labels + block * self.points.block
        cdef int row, count = 0
        moves.count = 0
        if not self.recounting:
            self.finder.relabel(block, labels, moves, worker)
            return
        for row in range(self.points.rows_in(block)):
            moves.rows[count] = row
            count += self.stale[labels[row]]
        memset(moves.previous, -1, count * sizeof(int))
        moves.count = count

    cdef void replay(self, Py_ssize_t part, int worker) noexcept nogil:
        cdef int[LONGEST_BLOCK + 1] rows, previous
        cdef int low = <int>(self.k * part // self.ranges), high = <int>(self.k * (part + 1) // self.ranges)
        cdef unsigned size = high - low
        cdef Py_ssize_t block
        cdef const int* labels
        cdef Moves moves
        cdef int i, count
        for block in range(self.points.blocks):
            moves, labels, count = self.moves[block], self.labels + block * self.points.block, 0
            for i in range(moves.count):
                rows[count], previous[count] = moves.rows[i], moves.previous[i]
                count += (<unsigned>(labels[moves.rows[i]] - low) < size) | (<unsigned>(moves.previous[i] - low) < size)
            self.apply(block, Moves(&rows[0], &previous[0], count), self.sums, self.tallies, low, high, worker)
            if block % 16 == 15 and self.team.stopped():
                return

    cdef void apply(
        self, Py_ssize_t block, Moves moves, double* sums, Tally* tallies, int low, int high, int worker
    ) noexcept nogil:
        """Account for a block's moves in clusters `low` up to `high`."""
        cdef Py_ssize_t row, first = block * self.points.block
        cdef Cursor* cursor = walk(self.cursors + worker * CURSOR_STEP, first, moves.rows, moves.count)
        cdef const Point* point
        cdef double weight
        cdef int j, i = 0
        while i < moves.count:
            row = first + moves.rows[i]
            j = self.labels[row]
            if self.points.tiled and row % TILE == 0 and self.is_new_tile(self.labels + row, moves, i):
                tallies[j].cost += self.points.add_tile(row, self.centers.at(j), sums + j * self.width)
                tallies[j].weight += TILE
                tallies[j].events += TILE
                i += TILE
                continue
            point, weight = self.points.point(cursor, i), weight_of(self.points.rows, row)
            if low <= j < high:
                self.transfer(point, j, weight, sums, tallies)
            if low <= moves.previous[i] < high:
                self.transfer(point, moves.previous[i], -weight, sums, tallies)
            i += 1

    cdef inline bint is_new_tile(self, const int* labels, Moves moves, int i) noexcept nogil:
        """Whether the moves from the i-th on bring a whole tile of rows from no cluster into one."""
        cdef int v
        cdef unsigned differing = 0
        if i + TILE > moves.count or moves.rows[i + TILE - 1] != moves.rows[i] + TILE - 1:
            return False
        for v in range(TILE // LANES):
            differing |= differ(load_i(labels + v * LANES), splat_i(labels[0]))
            differing |= differ(load_i(moves.previous + i + v * LANES), splat_i(-1))
        return not differing

    cdef inline void transfer(
        self, const Point* point, int j, double weight, double* sums, Tally* tallies
    ) noexcept nogil:
        """Add a row to a cluster, or take it out if the weight is negative."""
        cdef Tally* tally = &tallies[j]
        cdef double cost = weight * self.centers.distance(point, j)
        add_point(sums + j * self.width, point, weight)
        tally.weight += weight
        tally.cost += cost
        tally.events += 1
        if weight < 0:
            tally.churn -= cost
            tally.outflow -= weight

    cdef void merge_stripes(self) noexcept nogil:
        cdef Py_ssize_t stripe, j
        cdef Tally* part
        cdef Tally* whole
        cdef double* sums
        for stripe in range(self.stripes):
            for j in range(self.k if self.stirred[stripe] else 0):
                part, whole = self.stripe_tallies + stripe * self.tallies_step + j, self.tallies + j
                if part.events == 0:
                    continue
                sums = self.stripe_sums + stripe * self.sums_step + j * self.width
                add_scaled(self.sums_of(j), sums, 1, self.width)
                whole[0] = Tally(
                    whole.weight + part.weight, whole.cost + part.cost, whole.churn + part.churn,
                    whole.outflow + part.outflow, whole.events + part.events,
                )
                part[0] = Tally(0, 0, 0, 0, 0)
                memset(sums, 0, self.width * sizeof(double))

    cdef void permute(self, const int* new_index, int* holder) noexcept nogil:
        cdef Py_ssize_t row
        Clusters.permute(self, new_index, holder)
        for row in range(self.points.n):
            self.labels[row] = new_index[self.labels[row]]
        self.finder.renumber(new_index)

    cdef void reseed(self, int count) noexcept nogil:
        cdef Offer* offers = <Offer*>malloc(count * sizeof(Offer))
        cdef Py_ssize_t i, column
        if offers == NULL:
            self.team.fail(NO_MEMORY)
            return
        for i in range(find_offers(self, offers, count)):
            self.points.copy_row(offers[i].row, self.spare)
            for column in range(self.d if self.single else 0):
                self.spare[column] = <float>self.spare[column]
            self.place(self.empties[i], self.spare)
        free(offers)
