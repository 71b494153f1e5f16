# Swap moves: take centres that would be little missed, put them where rows are badly served, settle, and keep
# the result if the cost fell. A swap disturbs few clusters, so it costs a fraction of a restart.

# These two are shares of the cost of one average cluster.
cdef double SETTLED = 2e-3  # a step that gains less ends the settling
cdef double CLOSE = 0.05  # results that differ by less are about as good as each other

cdef int PATIENCE = 400  # over k: failures in a row that end the search. Many centres average their luck out.


@cython.final
cdef class Search:
    cdef Partition partition
    cdef Seeder seeder
    cdef Mover mover
    cdef Arena arena
    cdef Centers best
    cdef double best_cost
    cdef bint hopeless  # merging any cluster away costs far more than splitting any other could save
    cdef double* losses  # for each centre, what handing its rows to their rivals would add
    cdef Keyed* victims
    cdef int* heirs  # the rival of the most central row
    cdef double* closest
    cdef char* spared

    def __init__(self, Partition partition, Seeder seeder):
        cdef Py_ssize_t k = partition.k
        self.partition, self.seeder, self.mover, self.arena = partition, seeder, Mover(partition), Arena()
        self.best = Centers(k, partition.d, partition.points.sparse)
        self.losses = <double*>self.arena.empty(2 * k, sizeof(double))
        self.closest = self.losses + k
        self.victims = <Keyed*>self.arena.empty(k, sizeof(Keyed))
        self.heirs = <int*>self.arena.zeros(k, sizeof(int))
        self.spared = <char*>self.arena.empty(k, 1)

    cdef void accept(self) noexcept nogil:
        """Make the present state the one that swaps start from. The last survey must be nearly up to date."""
        cdef Py_ssize_t j, row, n = self.partition.points.n
        cdef Ranking ranking = self.mover.ranking
        cdef double least_loss = INFINITY, most_cost = 0
        self.best_cost = self.partition.cost()
        memcpy(self.best.values, self.partition.centers.values, self.best.k * self.best.width * sizeof(double))
        for j in range(self.best.k):
            self.best.changed(j)
            self.losses[j], self.closest[j] = 0, INFINITY
        for row in range(n):
            j = self.partition.labels[row]
            self.losses[j] += weight_of(self.partition.points.rows, row) * (ranking.far[row] - ranking.near[row])
            if ranking.near[row] < self.closest[j]:
                self.closest[j], self.heirs[j] = ranking.near[row], ranking.rival[row]
        for j in range(self.best.k):
            least_loss, most_cost = min(least_loss, self.losses[j]), max(most_cost, self.partition.tallies[j].cost)
        self.hopeless = least_loss >= 4 * most_cost
        memcpy(self.seeder.near, ranking.near, n * sizeof(double))
        memcpy(self.seeder.owner, self.partition.labels, n * sizeof(int))
        self.seeder.weigh_all()

    cdef void restore(self) noexcept nogil:
        cdef Py_ssize_t j
        for j in range(self.best.k):
            self.partition.place(j, self.best.at(j))

    cdef void swap(self, int count, double boldness) noexcept nogil:
        """Move `count` centres of the best state. Boldness is the spread of the noise on their losses."""
        cdef Py_ssize_t j, k = self.best.k, turn = 0
        cdef int c, chosen
        self.restore()
        for j in range(k):
            self.victims[j].first = self.losses[j] * exp(boldness * uniform(&self.partition.random))
            self.victims[j].second, self.spared[j] = <int>j, False
        sort(self.victims, self.victims + k)
        while count > 0 and turn < k and not self.partition.team.stopped():
            self.seeder.audition(self.best, k)
            for c in range(self.seeder.candidates.k):
                self.seeder.gains[c] = self.seeder.gains[c] * exp(1.5 * boldness * uniform(&self.partition.random))
            chosen = self.seeder.choose(min(count, 4))
            for c in range(chosen):
                # The centre that inherits a victim's rows must stay.
                while turn < k and self.spared[self.victims[turn].second]:
                    turn += 1
                if turn < k:
                    j = self.victims[turn].second
                    self.spared[j] = self.spared[self.heirs[j]] = True
                    self.partition.place(j, self.target(self.seeder.chosen[c]))
            count -= chosen

    cdef const double* target(self, int candidate) noexcept nogil:
        """Part of the way from a row's centre to the row. Among many columns the row itself would attract no other."""
        cdef const double* row = self.seeder.candidates.at(candidate)
        cdef const double* owner = self.best.at(self.seeder.owner[self.seeder.rows[candidate]])
        cdef double share = 0.4 + 0.6 * uniform(&self.partition.random)
        cdef Py_ssize_t i
        for i in range(self.best.d):
            self.partition.spare[i] = owner[i] + share * (row[i] - owner[i])
        return self.partition.spare

    cdef void run(self, int swaps, bint last_word) noexcept nogil:
        """Improve on the centres as they stand, with the rows assigned. A search on a sample has not the last word."""
        cdef Py_ssize_t k = self.best.k
        cdef int _swap, failures = 0, together = <int>max(1, k // 16)
        cdef double cost, promising, polish_gain, gain = SETTLED / k
        self.partition.lloyd(Stopping(30, 0, gain, INFINITY))
        cost = self.partition.cost()
        self.mover.polish(3, gain)
        if self.partition.team.stopped():
            return
        polish_gain = cost - self.partition.cost()
        self.accept()
        for _swap in range(swaps):
            if self.hopeless or failures > max(2, PATIENCE // k):
                break
            self.swap(together, min(0.4 + 0.3 * failures, 2))
            self.partition.assign()
            promising = self.best_cost * (1 + CLOSE / k) + polish_gain / 2
            self.partition.lloyd(Stopping(30, 0, gain, promising))
            cost = self.partition.cost()
            if cost < promising and fabs(cost - self.best_cost) > 1e-9 * cost:
                self.mover.polish(3, gain)
            if self.partition.team.stopped():
                return
            cost = self.partition.cost()
            if cost < self.best_cost * (1 - CLOSE / k):
                failures = 0
            else:
                failures += together == 1
                together = (together + 2) // 3
            if cost < self.best_cost * (1 - 1e-9):
                self.accept()
        self.restore()
        if last_word:
            self.partition.assign()
            self.mover.polish(12, 5e-5)
