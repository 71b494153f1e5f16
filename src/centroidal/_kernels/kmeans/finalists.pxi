# The best few distinct optima that a search on a sample has met. Their costs there may differ by less than the luck
# of the sample, so all the rows decide between them.

cdef enum:
    FINALISTS = 3
    MOST_FINALIST_CENTERS = 32  # among more, optima differ in many places at once, and the luck averages out
    MOST_FINALIST_VALUES = 1 << 20

cdef double SAME_PLACE = 0.03  # of the distortion: centres whose squared distance is less count as one


@cython.final
cdef class Finalists:
    cdef Partition sample
    cdef Centers centers  # k for each finalist
    cdef Keyed[FINALISTS] by_cost  # the cheapest first, with their places in `centers`
    cdef int count

    def __init__(self, Partition sample):
        self.sample, self.centers = sample, Centers(FINALISTS * sample.k, sample.d, False)

    cdef inline const double* center(self, int rank, Py_ssize_t j) noexcept nogil:
        return self.centers.at(self.by_cost[rank].second * self.sample.k + j)

    cdef bint resembles(self, int rank) noexcept nogil:
        cdef double limit = SAME_PLACE * self.by_cost[rank].first / self.sample.total_weight
        cdef Py_ssize_t i, j, k = self.sample.k, width = self.sample.width
        for j in range(k):
            for i in range(j, j + k):  # most centres have kept their number
                if squares_between(self.sample.centers.at(j), self.center(rank, i % k), 1, width) <= limit:
                    break
            else:
                return False
        return True

    cdef void consider(self) noexcept nogil:
        """Let the sample's present centres displace a finalist that they resemble, or else the last."""
        cdef double cost = self.sample.cost()
        cdef int rank = 0
        while rank < self.count and not self.resembles(rank):
            rank += 1
        if rank == self.count < FINALISTS:
            self.by_cost[rank].first, self.by_cost[rank].second = INFINITY, rank
            self.count += 1
        rank = min(rank, self.count - 1)
        if cost < self.by_cost[rank].first:
            self.by_cost[rank].first = cost
            memcpy(<double*>self.center(rank, 0), self.sample.centers.values, 8 * self.sample.k * self.sample.width)
            sort(&self.by_cost[0], &self.by_cost[0] + self.count)

    cdef void decide(self, Partition whole) noexcept nogil:
        """Leave all the rows assigned to the finalist that serves them best."""
        cdef double cost, least = INFINITY, luck = 1 / sqrt(self.sample.points.n * self.sample.k)
        cdef int rank, winner = 0
        for rank in range(self.count - 1, -1, -1):
            if self.by_cost[rank].first <= self.by_cost[0].first * (1 + luck) and not whole.team.stopped():
                whole.start_from(self.center(rank, 0))
                cost = whole.cost_at_means()
                if cost <= least:
                    least, winner = cost, rank
        if winner and not whole.team.stopped():
            whole.start_from(self.center(winner, 0))
