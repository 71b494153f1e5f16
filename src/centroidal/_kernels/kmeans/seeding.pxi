# Greedy k-means++: draw candidates by squared distance, score them all in one pass, keep the most useful.

cdef enum:
    BLOCK_TILES = LONGEST_BLOCK // 32


cdef void try_candidates(void* seeder, Py_ssize_t block, int worker) noexcept nogil:
    (<Seeder>seeder).try_block(block, worker)


cdef void measure_block(void* seeder, Py_ssize_t block, int worker) noexcept nogil:
    (<Seeder>seeder).measure(block, worker)


@cython.final
cdef class Seeder:
    cdef Partition partition
    cdef Points points
    cdef Arena arena
    cdef Centers candidates
    cdef Finder finder
    cdef double* near  # each row's squared distance to its owner
    cdef int* owner
    cdef double* safe
    cdef const double* focus  # or NULL. For each owner, the chance that a draw of one of its rows stands.
    cdef uint32_t* closer
    cdef double* block_gains
    cdef double* tile_mass  # weight · near, for each 32 rows
    cdef double* block_mass
    cdef double* mass_before  # running sums of block_mass
    cdef Py_ssize_t[TRIALS] rows  # where the candidates came from
    cdef double[TRIALS] gains
    cdef int[TRIALS] chosen  # candidates to become the next centres
    cdef int choices  # 0 to measure every row to its owner
    cdef Py_ssize_t placed

    def __init__(self, Partition partition):
        cdef Points points = partition.points
        cdef Arena arena = Arena()
        cdef Py_ssize_t tiles = (points.n + 31) // 32
        cdef int trials = min(TRIALS, 2 + <int>log(partition.k))
        if isinstance(points, ScreenedPoints):
            trials = 8 if partition.k <= 12 else TRIALS  # lanes that would otherwise idle
        self.partition, self.points, self.arena = partition, points, arena
        self.candidates = Centers(trials, points.d, points.sparse)
        self.finder = points.finder(self.candidates, partition.threads, False)
        self.near = <double*>arena.zeros(32 * tiles, sizeof(double))
        self.owner = <int*>arena.zeros(points.n, sizeof(int))
        if isinstance(points, ScreenedPoints):
            self.safe = <double*>arena.zeros(partition.k, sizeof(double))
        self.closer = <uint32_t*>arena.empty(tiles, TRIALS * sizeof(uint32_t))
        self.block_gains = <double*>arena.empty(points.blocks, TRIALS * sizeof(double))
        self.tile_mass = <double*>arena.empty(tiles, sizeof(double))
        self.block_mass = <double*>arena.zeros(2 * points.blocks + 1, sizeof(double))
        self.mass_before = self.block_mass + points.blocks

    cdef void weigh_block(self, Py_ssize_t block, const char* changed) noexcept nogil:
        cdef Py_ssize_t tile, row, first = block * self.points.block // 32
        cdef const double* weights = self.points.rows.weights
        cdef double mass, block_mass = 0
        cdef vd sums
        for tile in range(first, first + (self.points.rows_in(block) + 31) // 32):
            if changed == NULL or changed[tile - first]:
                mass, sums = 0, splat_d(0)
                if weights:
                    for row in range(32 * tile, min(32 * tile + 32, self.points.n)):
                        mass += weights[row] * self.near[row]
                else:
                    for row in range(32 // DLANES):
                        sums = sums + load_d(self.near + 32 * tile + row * DLANES)
                    mass = total(sums)
                self.tile_mass[tile] = mass
            block_mass += self.tile_mass[tile]
        self.block_mass[block] = block_mass

    cdef double sum_blocks(self) noexcept nogil:
        cdef Py_ssize_t block
        for block in range(self.points.blocks):
            self.mass_before[block + 1] = self.mass_before[block] + self.block_mass[block]
        return self.mass_before[self.points.blocks]

    cdef double weigh_all(self) noexcept nogil:
        """To be called after writing to `near` directly. Returns the total mass."""
        cdef Py_ssize_t block
        for block in range(self.points.blocks):
            self.weigh_block(block, NULL)
        return self.sum_blocks()

    cdef void weigh_evenly(self) noexcept nogil:
        cdef Py_ssize_t row
        for row in range(self.points.n):
            self.near[row] = 1
        self.weigh_all()

    cdef Py_ssize_t draw_row(self) noexcept nogil:
        """A row, with probability in proportion to its weight times `near`."""
        cdef Py_ssize_t blocks = self.points.blocks
        cdef double mass, left = uniform(&self.partition.random) * self.mass_before[blocks]
        cdef Py_ssize_t block = upper_bound(self.mass_before, self.mass_before + blocks, left) - self.mass_before - 1
        cdef Py_ssize_t row, found, tile = max(block, 0) * self.points.block // 32
        left -= self.mass_before[max(block, 0)]
        while 32 * tile + 32 < self.points.n and left >= self.tile_mass[tile] and self.mass_before[blocks] > 0:
            left -= self.tile_mass[tile]
            tile += 1
        found = 32 * tile
        for row in range(32 * tile, min(32 * tile + 32, self.points.n)):
            mass = weight_of(self.points.rows, row) * self.near[row]
            if mass > 0:
                found, left = row, left - mass
                if left < 0:
                    break
        return found

    cdef Py_ssize_t draw(self, Centers centers, Py_ssize_t j) noexcept nogil:
        """Put a centre on a drawn row. On the sphere a zero row has no direction, so it is drawn again."""
        cdef Py_ssize_t i, row = 0
        cdef int attempt
        cdef Point point = Point(centers.at(j), NULL, centers.width)
        for attempt in range(64):
            row = self.draw_row()
            if self.focus and attempt < 48 and uniform(&self.partition.random) > self.focus[self.owner[row]]:
                continue
            self.points.copy_row(row, point.values)
            if not (self.partition.spherical and is_zero(&point)):
                break
        if not all_usable(point.values, centers.d):
            self.points.team.fail(BAD_VALUE)
            memset(point.values, 0, centers.d * sizeof(double))
        for i in range(centers.d if self.partition.single else 0):
            point.values[i] = <float>point.values[i]
        centers.changed(j)
        return row

    cdef void audition(self, Centers owners, Py_ssize_t placed) noexcept nogil:
        """Draw candidates, and find how much each would lower the cost if it joined the `placed` owners."""
        cdef Py_ssize_t j, block
        cdef int c
        cdef const Point* point
        for c in range(self.candidates.k):
            self.rows[c], self.gains[c] = self.draw(self.candidates, c), 0
        # A row within half the way from its owner to a candidate stays with its owner.
        if self.safe and 8 * placed < self.points.n:
            for c in range(self.candidates.k):
                point = self.points.single(self.partition.cursors, self.rows[c])
                for j in range(placed):
                    self.safe[j] = min(owners.distance(point, j) / 4, self.safe[j] if c else INFINITY)
        elif self.safe:
            memset(self.safe, 0, placed * sizeof(double))
        self.finder.restart()
        self.finder.sync()
        self.points.team.run(try_candidates, <void*>self, self.points.blocks, self.partition.threads)
        for block in range(0 if self.points.team.stopped() else self.points.blocks):
            for c in range(self.candidates.k):
                self.gains[c] += self.block_gains[block * TRIALS + c]

    cdef void try_block(self, Py_ssize_t block, int worker) noexcept nogil:
        cdef Py_ssize_t first = block * self.points.block
        cdef Trial trial = Trial(
            self.near + first, self.owner + first, self.safe, self.block_gains + block * TRIALS,
            self.closer + first // 32 * TRIALS,
        )
        memset(trial.closer, 0, (self.points.rows_in(block) + 31) // 32 * TRIALS * sizeof(uint32_t))
        self.finder.try_block(block, trial, worker)

    cdef int choose(self, int most) noexcept nogil:
        """List the best candidates in `chosen`, leaving out any whose own row a better one would take."""
        cdef int c, best, count = 0
        cdef Py_ssize_t row
        while count < most:
            best = 0
            for c in range(self.candidates.k):
                if self.gains[c] > self.gains[best]:
                    best = c
            if count and self.gains[best] < 0:
                break
            self.chosen[count], self.gains[best] = best, -1
            count += 1
            for c in range(self.candidates.k):
                row = self.rows[c]
                if self.closer[row // 32 * TRIALS + best] >> row % 32 & 1:
                    self.gains[c] = -1
        return count

    cdef void measure(self, Py_ssize_t block, int worker) noexcept nogil:
        """Bring `near` up to date, in float64, for the rows that the chosen candidates may have taken."""
        cdef int[LONGEST_BLOCK + LANES] listed
        cdef char[BLOCK_TILES] changed
        cdef Py_ssize_t row, first = block * self.points.block
        cdef int i, c, tile, part, count, size = self.points.rows_in(block)
        cdef Cursor* cursor = self.partition.cursors + worker * CURSOR_STEP
        cdef uint32_t bits
        cdef double distance
        if self.choices == 0:
            walk(cursor, first, ALL_ROWS, size)
            for i in range(size):
                row = first + i
                self.near[row] = self.partition.centers.distance(self.points.point(cursor, i), self.owner[row])
                if not self.near[row] < INFINITY:
                    self.points.team.fail(BAD_VALUE)
            self.weigh_block(block, NULL)
            return
        memset(changed, 0, sizeof(changed))
        for c in range(self.choices):
            count = 0
            for tile in range((size + 31) // 32):
                bits = self.closer[(first // 32 + tile) * TRIALS + self.chosen[c]]
                for part in range(32 // LANES if bits else 0):
                    count += list_bits(listed + count, bits >> part * LANES & ALL_LANES, 32 * tile + part * LANES)
                    changed[tile] = True
            walk(cursor, first, listed, count)
            for i in range(count):
                row = first + listed[i]
                distance = self.partition.centers.distance(self.points.point(cursor, i), self.placed + c)
                if distance < self.near[row]:
                    self.near[row], self.owner[row] = distance, <int>self.placed + c
        self.weigh_block(block, changed)

    cdef void remeasure(self, int choices) noexcept nogil:
        self.choices = choices
        self.points.team.run(measure_block, <void*>self, self.points.blocks, self.partition.threads)
        self.sum_blocks()

    cdef void grow(self, Py_ssize_t placed) noexcept nogil:
        """Add centres to the first `placed`, to which the rows are assigned, until there are k."""
        cdef int c, count
        if placed == 0:
            self.weigh_evenly()
            self.draw(self.partition.centers, 0)
            memset(self.owner, 0, self.points.n * sizeof(int))
        else:
            memcpy(self.owner, self.partition.labels, self.points.n * sizeof(int))
        self.placed = max(placed, 1)
        if self.placed < self.partition.k:
            self.remeasure(0)
        while self.placed < self.partition.k and not self.points.team.stopped():
            self.audition(self.partition.centers, self.placed)
            # Among many centres a few new ones hardly interact, so they can share a pass.
            count = 1 if self.safe == NULL or self.placed < 12 else 2 if self.placed < 64 else 4
            count = self.choose(<int>min(count, self.partition.k - self.placed))
            for c in range(count):
                self.partition.place(self.placed + c, self.candidates.at(self.chosen[c]))
            if self.placed + count < self.partition.k:
                self.remeasure(count)
            self.placed += count

    cdef void scatter(self) noexcept nogil:
        """Put the centres on k random rows, drawn by weight without replacement. Repeated values are drawn again."""
        cdef Py_ssize_t j = 0, other, row, retries = 4 * self.partition.k + 64
        cdef char[BLOCK_TILES] changed
        cdef bint repeat
        self.weigh_evenly()
        while j < self.partition.k and not self.points.team.stopped():
            row = self.draw(self.partition.centers, j)
            self.near[row] = 0
            memset(changed, 0, sizeof(changed))
            changed[row % self.points.block // 32] = True
            self.weigh_block(row // self.points.block, changed)
            self.sum_blocks()
            repeat = False
            for other in range(j if retries else 0):
                repeat |= not memcmp(self.partition.centers.at(j), self.partition.centers.at(other), 8 * self.points.d)
            retries -= repeat
            j += not repeat
