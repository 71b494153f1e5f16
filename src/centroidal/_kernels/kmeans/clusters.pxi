# Centres with their running totals, and Lloyd's algorithm over them. Where the rows are is a subclass's business.

cdef enum Policy:
    FARTHEST_ROW, RANDOM_ROW, DROP

# A centre that is dropped, or not yet placed, waits here: farther from any row than a real centre can be.
cdef double PARKED = 1e148


cdef struct Tally:
    double weight
    double cost  # weighted squared distances to the centre as it stands
    double churn  # the size of all that has been subtracted from the cost; rounding leaves 1e-16 of it behind
    double outflow  # the same for the weight
    Py_ssize_t events  # rows that came or went since the centre was last set to the mean


cdef struct Stopping:
    Py_ssize_t steps
    double shift  # stop when the centres' squared movements add up to this share of the distortion per column
    double gain  # or when a step lowers the cost by less than this share
    double target  # or when, at its present rate, the cost is eight steps from falling to this


cdef void center_cluster(void* clusters, Py_ssize_t j, int worker) noexcept nogil:
    (<Clusters>clusters).move_to_mean(j, worker)


cdef class Clusters:
    cdef Team team
    cdef Arena arena
    cdef Centers centers
    cdef Py_ssize_t k, d, width
    cdef int threads
    cdef double* sums
    cdef Tally* tallies
    cdef double* spare  # a vector for each worker
    cdef int* empties
    cdef double total_weight
    cdef bint single, spherical
    cdef bint eager  # may overshoot the means while progress is slow, which is no longer plain Lloyd
    cdef double overshoot
    cdef Policy policy
    cdef uint64_t random  # the generator's state
    cdef History history

    cdef int allocate(self, Team team, Py_ssize_t k, Py_ssize_t d, bint sparse, int threads) except -1:
        self.team, self.arena, self.centers, self.threads = team, Arena(), Centers(k, d, sparse), threads
        self.k, self.d, self.width, self.history = k, d, self.centers.width, History()
        self.sums = <double*>self.arena.zeros(k, self.width * sizeof(double))
        self.tallies = <Tally*>self.arena.zeros(k, sizeof(Tally))
        self.spare = <double*>self.arena.zeros(threads, (self.width + 8) * sizeof(double))
        self.empties = <int*>self.arena.empty(k, sizeof(int))
        return 0

    cdef Py_ssize_t assign(self) noexcept nogil:
        """Give every row to its nearest centre and bring the totals up to date. Returns 0 if none moved."""
        return 0

    cdef bint repair(self) noexcept nogil:
        """Sum afresh any totals that have lost too many digits. Returns whether there were any."""
        return False

    cdef void reseed(self, int count) noexcept nogil:
        """Place the first `count` of `empties` on distinct rows, as far as there are any."""

    cdef void settle(self) noexcept nogil:
        """Make the totals accurate enough to report."""

    cdef inline double* sums_of(self, Py_ssize_t j) noexcept nogil:
        return self.sums + j * self.width

    cdef inline bint interrupted(self, Py_ssize_t j) noexcept nogil:
        """For loops over the centres, which are long enough to matter only if the centres are huge."""
        return j * self.width > 1 << 20 and self.team.stopped()

    cdef double cost(self) noexcept nogil:
        cdef double cost = 0
        cdef Py_ssize_t j
        for j in range(self.k):
            cost += self.tallies[j].cost
        return cost

    cdef double cost_at_means(self) noexcept nogil:
        """The cost if the centres moved to their means and no row changed its cluster."""
        cdef double weight, cost = self.cost()
        cdef Py_ssize_t j
        for j in range(self.k):
            weight = self.tallies[j].weight
            if weight > 0:
                cost -= weight * squares_between(self.centers.at(j), self.sums_of(j), 1 / weight, self.width)
        return cost

    cdef inline bint is_parked(self, Py_ssize_t j) noexcept nogil:
        return self.centers.at(j)[0] == PARKED

    cdef void park(self, Py_ssize_t j) noexcept nogil:
        memset(self.spare, 0, self.d * sizeof(double))
        self.spare[0] = PARKED
        self.place(j, self.spare)

    cdef int list_empties(self) noexcept nogil:
        cdef int j, count = 0
        for j in range(self.k):
            if self.tallies[j].weight == 0 and not self.is_parked(j):
                self.empties[count] = j
                count += 1
        return count

    cdef void place(self, Py_ssize_t j, const double* target) noexcept nogil:
        """Move a centre. With m the mean of its rows, their cost is a constant plus weight · |centre - m|²."""
        cdef Tally* tally = &self.tallies[j]
        cdef double* center = self.centers.at(j)
        cdef const double* sums = self.sums_of(j)
        if self.interrupted(j):
            return
        cdef double before, drift = sqrt(squares_between(target, center, 1, self.width))
        if drift == 0 and memcmp(target, center, self.d * sizeof(double)) == 0:
            return
        if tally.weight > 0:
            before = tally.weight * squares_between(center, sums, 1 / tally.weight, self.width)
            # The second term is what the rounding of m itself does to the difference.
            tally.churn += tally.cost + tally.weight * drift * sqrt(squared_length(target, self.width))
            tally.cost += tally.weight * squares_between(target, sums, 1 / tally.weight, self.width) - before
        memcpy(center, target, self.d * sizeof(double))
        self.centers.drift[j] = self.centers.drift[j] + drift + 1e-150
        self.centers.changed(j)
        tally.events += 1

    cdef void move_to_mean(self, Py_ssize_t j, int worker) noexcept nogil:
        cdef Tally* tally = &self.tallies[j]
        cdef const double* sums = self.sums_of(j)
        cdef const double* center = self.centers.at(j)
        cdef double* mean = self.spare + worker * (self.width + 8)
        cdef double divisor = tally.weight
        cdef Py_ssize_t i
        if tally.events == 0 or self.is_parked(j):
            return
        if self.spherical and divisor > 0:
            divisor = sqrt(squared_length(sums, self.width))
        if divisor <= 0:
            sums, divisor = center, 1
        for i in range(self.d):
            mean[i] = sums[i] / divisor
        if tally.cost == 0:
            # The rows all equal the centre. Their computed mean may not, and reseeding would chase the gap.
            for i in range(self.d):
                if fabs(mean[i] - center[i]) <= 1e-9 * fabs(center[i]):
                    mean[i] = center[i]
        for i in range(self.d if self.overshoot else 0):
            mean[i] += self.overshoot * (mean[i] - center[i])
        if self.single:
            for i in range(self.d):
                mean[i] = <float>min(max(mean[i], -FLT_MAX), FLT_MAX)
        self.place(j, mean)
        tally.events = self.overshoot != 0

    cdef void recenter(self) noexcept nogil:
        cdef Py_ssize_t j
        if self.k * self.width > 20_000:
            self.team.run(center_cluster, <void*>self, self.k, self.threads)
        else:
            for j in range(self.k):
                self.move_to_mean(j, 0)

    cdef void permute(self, const int* new_index, int* holder) noexcept nogil:
        """Renumber the clusters in place, just after an assignment. `holder` is scratch for k values."""
        cdef Py_ssize_t j, other
        memcpy(holder, new_index, self.k * sizeof(int))
        for j in range(self.k):
            if self.interrupted(self.k):
                return
            while holder[j] != j and not self.interrupted(self.k):
                other = holder[j]
                swap_ranges(self.centers.at(j), self.centers.at(j + 1), self.centers.at(other))
                swap_ranges(self.sums_of(j), self.sums_of(j + 1), self.sums_of(other))
                self.tallies[j], self.tallies[other] = self.tallies[other], self.tallies[j]
                holder[j], holder[other] = holder[other], holder[j]
            self.centers.changed(j)

    cdef void update(self) noexcept nogil:
        """Place the centres from the totals alone. Those that find no place are left parked."""
        self.recenter()
        cdef int i, empty = self.list_empties()
        for i in range(empty):
            self.park(self.empties[i])
        self.handle_empties(empty)

    cdef bint lloyd(self, Stopping stopping) noexcept nogil:
        """Alternate means and assignment, starting and ending with the rows assigned. Returns whether it converged."""
        cdef Py_ssize_t j, step, moved
        cdef double shift, before, gain = INFINITY, cost = self.cost()
        cdef int empty = self.list_empties()
        cdef bint done, overshot, slow = False
        for step in range(stopping.steps):
            # A centre that lands nearer the mean than it started still lowers the cost.
            self.overshoot = 0.7 if slow and step + 1 < stopping.steps else 0
            self.recenter()
            overshot, self.overshoot = self.overshoot != 0, 0
            if self.repair():
                self.recenter()
            self.handle_empties(empty)
            shift = 0
            for j in range(self.k):
                shift += self.centers.drift[j] * self.centers.drift[j]
            moved = self.assign()
            if self.team.stopped():
                break
            before, cost, empty = cost, self.cost(), self.list_empties()
            self.history.note(cost, self.total_weight, self.team)
            done = moved == 0 or empty == 0 and (
                shift < stopping.shift * cost / (self.total_weight * self.d)
                or stopping.gain > 0 and before - cost < max(stopping.gain * cost, (cost - stopping.target) / 8)
            )
            if done and not (overshot and (moved == 0 or stopping.shift > 0)):  # a result must end on the means
                return True
            slow = self.eager and not (done or self.spherical) and before - cost > gain / 2
            gain = before - cost
        return False

    cdef void handle_empties(self, int count) noexcept nogil:
        cdef int i
        if self.policy == DROP:
            for i in range(count):
                self.park(self.empties[i])
        elif count:
            self.reseed(count)
