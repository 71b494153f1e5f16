# Swap moves: take centres that would be little missed, put them where rows are badly served, settle, and keep
# the result if the cost fell. A swap disturbs few clusters, so it costs a fraction of a restart.

cdef double[16] TUNE = [1/16., 30, 1e-3, 4, 0.3, 0.03, 1, 1, 1, 0.3, 2, 1, 20, 1e-5, 1, 0]


def tune(values):
    for i, v in enumerate(values):
        TUNE[i] = v


@cython.final
cdef class Search:
    cdef Partition partition
    cdef Seeder seeder
    cdef Mover mover
    cdef Arena arena
    cdef Centers best
    cdef double best_cost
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
            self.partition.passes += 1
            for c in range(self.seeder.candidates.k):
                self.seeder.gains[c] = self.seeder.gains[c] * exp(boldness * TUNE[6] * uniform(&self.partition.random))
            chosen = self.seeder.choose(min(count, 4))
            for c in range(chosen):
                # The centre that inherits a victim's rows must stay, and so must the one that is being helped.
                self.spared[self.seeder.owner[self.seeder.rows[self.seeder.chosen[c]]]] |= TUNE[7] > 0
                while turn < k and self.spared[self.victims[turn].second]:
                    turn += 1
                if turn < k:
                    j = self.victims[turn].second
                    self.spared[j] = self.spared[self.heirs[j]] = True
                    self.partition.place(j, self.target(self.seeder.chosen[c]))
            count -= chosen

    cdef const double* target(self, int candidate) noexcept nogil:
        cdef const double* row = self.seeder.candidates.at(candidate)
        cdef const double* owner = self.best.at(self.seeder.owner[self.seeder.rows[candidate]])
        cdef double share = TUNE[14] + (1 - TUNE[14]) * uniform(&self.partition.random) * TUNE[15]
        cdef Py_ssize_t i
        for i in range(self.best.d):
            self.partition.spare[i] = owner[i] + share * (row[i] - owner[i])
        return self.partition.spare

    cdef bint hopeless(self) noexcept nogil:
        """Whether merging any cluster away costs far more than splitting any other could save."""
        cdef Py_ssize_t j
        cdef double least_loss = INFINITY, most_cost = 0
        for j in range(self.best.k):
            least_loss, most_cost = min(least_loss, self.losses[j]), max(most_cost, self.partition.tallies[j].cost)
        return least_loss >= 4 * most_cost

    cdef void run(self, int swaps) noexcept nogil:
        """Improve on the centres as they stand, with the rows assigned."""
        cdef int _swap, failures = 0, together = <int>max(1, self.best.k * TUNE[0])
        cdef Stopping settled = Stopping(<int>TUNE[1], 1e-9, TUNE[2] / self.best.k)
        cdef double cost, bonus
        cdef bint fresh = True
        self.partition.lloyd(settled)
        cost = self.partition.cost()
        self.mover.polish(<int>TUNE[3], settled.gain * TUNE[8])
        if self.partition.team.stopped():
            return
        bonus = cost - self.partition.cost()
        self.accept()
        for _swap in range(swaps):
            if fresh and self.hopeless():
                break
            self.swap(together, min(TUNE[4] + TUNE[9] * failures, TUNE[10]))
            self.partition.assign()
            self.partition.lloyd(settled)
            cost = self.partition.cost()
            if cost < self.best_cost * (1 + TUNE[5] / self.best.k) + TUNE[11] * bonus and fabs(cost - self.best_cost) > 1e-9 * cost:
                self.mover.polish(<int>TUNE[3], settled.gain * TUNE[8])
            if self.partition.team.stopped():
                return
            fresh = self.partition.cost() < self.best_cost * (1 - 1e-9)
            if fresh:
                self.accept()
                failures = 0
            else:
                failures += together == 1
                together = (together + 1) // 2
        self.restore()
        self.partition.assign()
        self.mover.polish(<int>TUNE[12], TUNE[13])
