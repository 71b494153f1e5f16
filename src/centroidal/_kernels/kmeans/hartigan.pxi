# Hartigan's single-row moves. Taking a row of weight w out of a cluster of weight W saves w·W/(W - w)·|x - m|²,
# and putting it into another costs w·W/(W + w)·|x - m|². So a move can pay although the row is nearest its own
# mean, which is where Lloyd stops. On the sphere the same holds to second order with |sum| in place of W.


cdef void survey_block(void* mover, Py_ssize_t block, int worker) noexcept nogil:
    (<Mover>mover).rank_block(block, worker)


@cython.final
cdef class Mover:
    cdef Partition partition
    cdef Points points
    cdef Arena arena
    cdef Ranking ranking
    cdef int* listed  # for each block, its rows that are worth trying
    cdef int* counts
    cdef double* length2  # of each cluster's sum; kept only where it is needed
    cdef double* mass

    def __init__(self, Partition partition):
        cdef Arena arena = Arena()
        cdef Py_ssize_t padded = round_up(partition.points.n, 32)
        self.partition, self.points, self.arena = partition, partition.points, arena
        self.ranking.near = <double*>arena.empty(padded, sizeof(double))
        self.ranking.far = <double*>arena.empty(padded, sizeof(double))
        self.ranking.rival = <int*>arena.empty(padded, sizeof(int))
        self.listed = <int*>arena.empty(padded, sizeof(int))
        self.counts = <int*>arena.empty(self.points.blocks, sizeof(int))
        self.length2 = <double*>arena.zeros(2 * partition.k, sizeof(double))
        self.mass = self.length2 + partition.k

    cdef void survey(self) noexcept nogil:
        """Rank every row's two nearest centres, just after an assignment, and list rows near a boundary."""
        cdef Py_ssize_t j
        cdef double typical = self.partition.total_weight / self.points.n
        for j in range(self.partition.k):
            if (self.points.sparse or self.partition.spherical) and not self.partition.interrupted(j):
                self.length2[j] = squared_length(self.partition.sums_of(j), self.points.width)
            self.reweigh(j)
            self.partition.centers.welcome[j] = max(0.5, self.mass[j] / (self.mass[j] + typical))
        self.points.team.run(survey_block, <void*>self, self.points.blocks, self.partition.threads)

    cdef inline void reweigh(self, Py_ssize_t j) noexcept nogil:
        self.mass[j] = sqrt(max(self.length2[j], 0)) if self.partition.spherical else self.partition.tallies[j].weight

    cdef void rank_block(self, Py_ssize_t block, int worker) noexcept nogil:
        cdef Py_ssize_t first = block * self.points.block
        cdef Ranking at = Ranking(self.ranking.near + first, self.ranking.far + first, self.ranking.rival + first)
        cdef const int* labels = self.partition.labels + first
        cdef int* listed = self.listed + first
        cdef int i, count = 0
        cdef double weight, own, other
        self.partition.finder.rank(block, labels, at, worker)
        for i in range(0 if self.points.team.failure else self.points.rows_in(block)):
            # Counting the weight twice also lists rows that other moves may bring to the boundary.
            weight = 2 * weight_of(self.points.rows, first + i)
            own, other = self.mass[labels[i]], self.mass[at.rival[i]]
            listed[count] = i
            count += at.far[i] * other * (own - weight) < at.near[i] * own * (other + weight)
        self.counts[block] = count

    cdef Py_ssize_t sweep(self) noexcept nogil:
        """Move each listed row to its rival if that pays. The centres stay put. Returns how many moved."""
        cdef Py_ssize_t block, row, first, moved = 0
        cdef Cursor* cursor = self.partition.cursors
        cdef const Point* point
        cdef double weight, saved, added
        cdef int i, own, other
        for block in range(self.points.blocks):
            if block % 4 == 0 and self.points.team.stopped():
                return 0
            first = block * self.points.block
            walk(cursor, first, self.listed + first, self.counts[block])
            for i in range(cursor.count):
                row, point = first + cursor.listed[i], self.points.point(cursor, i)
                own, other = self.partition.labels[row], self.ranking.rival[row]
                weight = weight_of(self.points.rows, row)
                if self.mass[own] <= 1.001 * weight or self.mass[other] <= 0 or own == other:
                    continue
                saved = self.distance_to_mean(point, own) * self.mass[own] * (self.mass[other] + weight)
                added = self.distance_to_mean(point, other) * self.mass[other] * (self.mass[own] - weight)
                if added < saved * (1 - 1e-9):
                    self.carry(point, own, -weight)
                    self.carry(point, other, weight)
                    self.partition.labels[row], self.ranking.rival[row] = other, own
                    self.partition.finder.forget(row, own)
                    moved += 1
        return moved

    cdef inline double distance_to_mean(self, const Point* point, int j) noexcept nogil:
        return distance_to_scaled(point, self.partition.sums_of(j), 1 / self.mass[j], self.length2[j])

    cdef void carry(self, const Point* point, int j, double weight) noexcept nogil:
        cdef const double* sums = self.partition.sums_of(j)
        cdef Py_ssize_t i
        for i in range(point.count if point.columns else 0):
            self.length2[j] += weight * point.values[i] * (2 * sums[point.columns[i]] + weight * point.values[i])
        self.partition.transfer(point, j, weight, self.partition.sums, self.partition.tallies)
        if self.partition.spherical and not point.columns:
            self.length2[j] = squared_length(sums, self.points.width)
        self.reweigh(j)

    cdef void polish(self, int rounds, double least_gain, double least_share) noexcept nogil:
        """Alternate moves and Lloyd steps while a round gains that much of the cost, and of all rounds' gains."""
        cdef double before, start = self.partition.cost(), cost = start
        cdef int _round, _sweep
        for _round in range(rounds):
            self.survey()
            if self.sweep():
                for _sweep in range(2):
                    if self.sweep() == 0:
                        break
            self.partition.lloyd(Stopping(1, 0, 0, INFINITY))
            before, cost = cost, self.partition.cost()
            if before - cost <= max(least_gain * before, least_share * (start - cost)) or self.points.team.stopped():
                break
