# Swap moves: take centres that would be little missed, put them where rows are badly served, settle, and keep
# the result if the cost fell. A swap disturbs few clusters, so it costs a fraction of a restart.

# These two are shares of the cost of one average cluster.
cdef double SETTLED = 5e-3  # a step that gains less ends the settling
cdef double CLOSE = 0.05  # results that differ by less are about as good as each other

cdef double DRAW = 1.5e-3  # of the whole cost: if swaps keep ending this near the best, all optima are alike
cdef int PATIENCE = 400  # over k: failures in a row that end the search. Many centres average their luck out.

cdef int AMPLE = 20  # swaps, which are enough to spend on long shots
AMPLE_SWAPS = AMPLE


@cython.final
cdef class Search:
    cdef Partition partition
    cdef Seeder seeder
    cdef Mover mover
    cdef Finalists finalists  # or None
    cdef Arena arena
    cdef Centers best
    cdef double best_cost
    cdef double polish_gain  # what single-row moves first took off the cost
    cdef bint hopeless  # merging any cluster away costs far more than splitting any other could save
    cdef double* losses  # for each centre, what handing its rows to their rivals would add
    cdef Keyed* victims
    cdef int* heirs  # the rival of the most central row
    cdef double* closest
    cdef double* focus  # high for the clusters that cost most
    cdef char* spared

    def __init__(self, Partition partition, Seeder seeder):
        cdef Py_ssize_t k = partition.k
        self.partition, self.seeder, self.mover, self.arena = partition, seeder, Mover(partition), Arena()
        self.best = Centers(k, partition.d, partition.points.sparse)
        self.losses = <double*>self.arena.empty(3 * k, sizeof(double))
        self.closest, self.focus = self.losses + k, self.losses + 2 * k
        self.victims = <Keyed*>self.arena.empty(k, sizeof(Keyed))
        self.heirs = <int*>self.arena.zeros(k, sizeof(int))
        self.spared = <char*>self.arena.empty(k, 1)

    cdef void accept(self) noexcept nogil:
        """Make the present state the one that swaps start from. The last survey must be nearly up to date."""
        cdef Py_ssize_t j, row, n = self.partition.points.n
        cdef Ranking ranking = self.mover.ranking
        cdef double least_loss = INFINITY, most_cost = 0
        self.best_cost = self.partition.cost()
        self.best.copy_from(self.partition.centers, self.partition.team)
        for j in range(self.best.k):
            self.losses[j], self.closest[j] = 0, INFINITY
        for row in range(n):
            j = self.partition.labels[row]
            self.losses[j] += weight_of(self.partition.points.rows, row) * (ranking.far[row] - ranking.near[row])
            if ranking.near[row] < self.closest[j]:
                self.closest[j], self.heirs[j] = ranking.near[row], ranking.rival[row]
        for j in range(self.best.k):
            least_loss, most_cost = min(least_loss, self.losses[j]), max(most_cost, self.partition.tallies[j].cost)
        for j in range(self.best.k):
            self.focus[j] = (self.partition.tallies[j].cost / max(most_cost, 1e-300)) ** 4
        self.hopeless = least_loss >= 4 * most_cost
        memcpy(self.seeder.near, ranking.near, n * sizeof(double))
        memcpy(self.seeder.owner, self.partition.labels, n * sizeof(int))
        self.seeder.weigh_all()

    cdef void restore(self) noexcept nogil:
        cdef Py_ssize_t j
        for j in range(self.best.k):
            self.partition.place(j, self.best.at(j))

    cdef int swap(self, int count, double boldness) noexcept nogil:
        """Move up to `count` centres of the best state, and return how many.

        Boldness is the spread of the noise on losses and gains. Without any, only swaps that look sure are made.
        """
        cdef Py_ssize_t j, k = self.best.k, turn = 0
        cdef int c, candidate, swapped = 0
        cdef double[TRIALS] gains
        self.restore()
        for j in range(k):
            self.victims[j].first = self.losses[j] * exp(boldness * uniform(&self.partition.random))
            self.victims[j].second, self.spared[j] = <int>j, False
        sort(self.victims, self.victims + k)
        while swapped < count and not self.partition.team.stopped():
            self.seeder.focus = self.focus if boldness == 0 else NULL
            self.seeder.audition(self.best, k)
            self.seeder.focus = NULL
            for c in range(self.seeder.candidates.k):
                gains[c] = self.seeder.gains[c]
                self.seeder.gains[c] = gains[c] * exp(1.5 * boldness * uniform(&self.partition.random))
            for c in range(self.seeder.choose(min(count - swapped, 4))):
                while turn < k and self.spared[self.victims[turn].second]:
                    turn += 1
                if turn == k:
                    return swapped
                j, candidate = self.victims[turn].second, self.seeder.chosen[c]
                # Settling makes the gain larger than it looks, and the loss smaller.
                if boldness == 0 and 1.5 * gains[candidate] <= self.losses[j]:
                    return swapped
                self.spared[j] = self.spared[self.heirs[j]] = True  # the heir must stay to take the rows
                self.partition.place(j, self.target(candidate))
                swapped += 1
        return swapped

    cdef const double* target(self, int candidate) noexcept nogil:
        """Part of the way from a row's centre to the row.

        The whole way suits an outlier. Among many columns only a short step attracts other rows too.
        """
        cdef const double* row = self.seeder.candidates.at(candidate)
        cdef const double* owner = self.best.at(self.seeder.owner[self.seeder.rows[candidate]])
        cdef double share = min(0.4, 0.7 / sqrt(self.best.d)) ** uniform(&self.partition.random)
        cdef Py_ssize_t i
        for i in range(self.best.d):
            self.partition.spare[i] = owner[i] + share * (row[i] - owner[i])
        return self.partition.spare

    cdef double attempt(self) noexcept nogil:
        """Settle after a swap, keep the result if it is better, and return by what share it is."""
        cdef double before = self.best_cost, gain = SETTLED / self.best.k
        cdef double promising = before * (1 + CLOSE / self.best.k) + self.polish_gain / 2
        self.partition.assign()
        self.partition.lloyd(Stopping(15, 0, gain, promising))
        cdef double cost = self.partition.cost()
        if cost < min(promising, before + 2 * self.polish_gain) and fabs(cost - before) > 1e-9 * cost:
            self.mover.polish(3, gain, 0.3)
            cost = self.partition.cost()
        if cost < before * (1 - 1e-9) and not self.partition.team.stopped():
            self.accept()
        if self.finalists is not None:
            self.finalists.consider()
        return 1 - cost / before

    cdef void make_sure_swaps(self) noexcept nogil:
        cdef int _round
        for _round in range(8 + self.best.k // 8):
            if self.hopeless or self.partition.team.stopped() or not self.swap(<int>max(1, self.best.k // 8), 0):
                return
            if self.attempt() < CLOSE / self.best.k:
                return

    cdef void speculate(self, int swaps) noexcept nogil:
        cdef Py_ssize_t k = self.best.k
        cdef int _swap, failures = 0, draws = 0, together = <int>max(1, k // 16)
        cdef double gain
        for _swap in range(swaps):
            if self.hopeless or failures > max(2, PATIENCE // k) or draws >= 2 + swaps // 6:
                return
            self.swap(together, min(0.4 + 0.3 * failures, 2))
            if self.partition.team.stopped():
                return
            gain = self.attempt()
            if together == 1 and fabs(gain) < DRAW:
                draws += 1
            elif gain > 0 or swaps >= AMPLE:
                draws = 0
            if gain > CLOSE / k:
                failures = 0
            else:
                failures += together == 1
                together = (together + 2) // 3

    cdef void run(self, int swaps, bint last_word) noexcept nogil:
        """Improve on the centres as they stand, with the rows assigned. A search on a sample has not the last word."""
        cdef Py_ssize_t k = self.best.k
        self.partition.lloyd(Stopping(30, 0, SETTLED / k, INFINITY))
        cdef double cost = self.partition.cost()
        self.mover.polish(3, SETTLED / k, 0.2)
        if self.partition.team.stopped():
            return
        self.polish_gain = cost - self.partition.cost()
        self.accept()
        if self.finalists is not None:
            self.finalists.count = 0
            self.finalists.consider()
        self.make_sure_swaps()
        # Roughly what the best of ten restarts gains on one. Among small clusters single-row moves gain more.
        cdef double luck = (0.25 if self.best.d <= 16 else 0.05) / sqrt(k)
        if self.polish_gain < luck * cost or swaps >= AMPLE or k <= 12:
            self.speculate(swaps)
        self.restore()
        if last_word and not self.partition.team.stopped():
            self.partition.assign()
            self.mover.polish(12, max(5e-5, 0.1 * self.polish_gain / cost), 0)
