# A whole fit in one call: starts, search, the final Lloyd run and the best of the restarts.

cdef enum Start:
    GREEDY, RANDOM_ROWS


cdef struct Plan:
    Start start
    int swaps  # -1 for no refinement
    Stopping stopping
    Policy policy
    bint single, spherical, ordered
    uint64_t seed


@cython.final
cdef class Runner:
    """Runs restarts one after another, and keeps the best."""

    cdef Plan plan
    cdef Arena arena
    cdef Partition whole
    cdef Partition part  # where centres are sought: a sample, or the whole
    cdef Seeder seeder
    cdef Search search
    cdef Descent descent
    cdef Centers given  # or None. The first centres; seeding adds any that are missing.

    cdef Py_ssize_t best  # which restart, or -1
    cdef double cost
    cdef bint converged
    cdef Centers centers
    cdef Tally* tallies
    cdef object labels, sizes
    cdef int* label_data
    cdef int64_t* size_data
    cdef History history

    cdef int set_up(
        self, Points points, Points sample, Py_ssize_t k, Rows given, Plan plan, int threads, bint once
    ) except -1:
        self.plan, self.arena, self.best = plan, Arena(), -1
        self.whole = Partition(points, k, threads)
        self.part = self.whole if sample is None else Partition(sample, k, threads)
        self.whole.spherical = self.part.spherical = self.plan.spherical
        self.whole.eager = self.part.eager = self.plan.swaps >= 0
        if given is not None:
            self.given = centers_from(given, False)
        if given is None or given.n < k or self.plan.swaps >= 0:
            self.seeder = Seeder(self.part)
        if self.plan.swaps >= 0 and k > 1:
            self.search = Search(self.part, self.seeder)
            if sample is not None and k <= MOST_FINALIST_CENTERS and k * points.d <= MOST_FINALIST_VALUES:
                self.search.finalists = Finalists(self.part)
        self.descent = Descent(self.whole, plan.ordered)
        self.centers = self.whole.centers if once else Centers(k, points.d, False)
        self.labels = self.whole.label_array if once and points.order == NULL else np.empty(points.n, "i")
        self.sizes = np.empty(k, "q")
        self.label_data, self.size_data = <int*>address(self.labels), <int64_t*>address(self.sizes)
        self.tallies = <Tally*>self.arena.empty(k, sizeof(Tally))
        self.history = History()
        return 0

    cdef void start(self) noexcept nogil:
        """Place every centre of `part`, and assign its rows."""
        cdef Py_ssize_t j, placed = 0 if self.given is None else self.given.k
        self.part.restart()
        for j in range(self.part.k if placed else 0):
            if j < placed:
                self.part.place(j, self.given.at(j))
            else:
                self.part.park(j)
        if 0 < placed < self.part.k:
            self.part.assign()
        if placed == 0 and self.plan.start == RANDOM_ROWS:
            self.seeder.scatter()
        elif placed < self.part.k and not self.part.team.stopped():
            self.seeder.grow(placed)
        if not self.part.team.stopped():
            self.part.assign()

    cdef void run(self, Py_ssize_t restart, double* costs) noexcept nogil:
        cdef Py_ssize_t j
        self.part.random = substream(self.plan.seed, 2 * restart)
        self.part.policy, self.part.single = FARTHEST_ROW, self.plan.single and self.search is None
        self.start()
        if self.search is not None and not self.part.team.stopped():
            self.search.run(self.plan.swaps, self.part is self.whole)
        if self.part.team.stopped():
            return

        self.whole.random = substream(self.plan.seed, 2 * restart + 1)
        self.whole.policy, self.whole.single = self.plan.policy, self.plan.single
        if self.search is not None and self.search.finalists is not None:
            self.search.finalists.decide(self.whole)
        elif self.whole is not self.part:
            self.whole.start_from(self.part.centers.values)
        for j in range(self.whole.k):
            self.whole.tallies[j].events = 1  # the search did not round its centres
        cdef bint converged = self.descent.run(self.plan.stopping)
        costs[restart] = self.whole.cost()
        if self.whole.team.stopped():
            return
        if self.best < 0 or costs[restart] < self.cost or (costs[restart] == self.cost and restart < self.best):
            self.best, self.cost, self.converged = restart, costs[restart], converged
            self.keep()

    cdef void keep(self) noexcept nogil:
        cdef Py_ssize_t j, row
        if self.centers is not self.whole.centers:
            self.centers.copy_from(self.whole.centers, self.whole.team)
        if self.label_data != self.whole.labels:
            self.whole.points.unsort(self.whole.labels, self.label_data)
        for j in range(self.whole.k):
            self.size_data[j] = 0 if self.whole.points.rows.weights else <int64_t>self.whole.tallies[j].weight
            self.tallies[j] = self.whole.tallies[j]
        for row in range(self.whole.points.n if self.whole.points.rows.weights else 0):
            self.size_data[self.label_data[row]] += 1
        self.history.trade(self.whole.history)

    cdef object result(self, restarts):
        cdef Py_ssize_t j, empty = 0
        errors = np.empty(self.whole.k)
        cdef double* out = <double*>address(errors)
        for j in range(self.whole.k):
            out[j] = self.tallies[j].cost
            empty += self.tallies[j].weight == 0
        return Fitted(
            self.centers.to_array(self.plan.single), self.labels, self.sizes, errors, self.cost,
            self.history.distortions(self.whole.total_weight), self.converged, restarts, empty,
        )


cdef struct Schedule:
    void** runners  # for each k, one for each of `copies` workers
    double* costs  # [k][restart]
    Py_ssize_t restarts, copies


cdef void run_restart(void* context, Py_ssize_t task, int worker) noexcept nogil:
    cdef Schedule* schedule = <Schedule*>context
    cdef Py_ssize_t which = task // schedule.restarts
    (<Runner>schedule.runners[which * schedule.copies + worker % schedule.copies]).run(
        task % schedule.restarts, schedule.costs + which * schedule.restarts
    )


def fit(
    Points points, Points sample, dict swaps_by_k, Rows given, Start start, Py_ssize_t restarts, Py_ssize_t max_iter,
    double tol, double column_share, Policy policy, bint single, bint spherical, bint ordered, uint64_t seed, watcher,
):
    """The best restart for each k. Swaps of -1 mean no refinement."""
    cdef Team team = points.team
    cdef Runner runner, best
    cdef Arena arena = Arena()
    cdef Py_ssize_t i, k = max(swaps_by_k), count = len(swaps_by_k)
    # Passes over few rows are too short to share out, so whole fits are shared out instead.
    cdef bint small = <double>points.n * (points.width + k) < 4e6 * min(team.threads, 8) / 2 and k * points.d < 100_000
    cdef int swaps, lanes = <int>min(team.threads, restarts if restarts > 1 else count)
    if lanes > 1 and small and watcher is None:
        points.prepare_all()
        if sample is not None:
            sample.prepare_all()
    else:
        lanes = 1
    cdef Schedule schedule = Schedule(NULL, NULL, restarts, min(lanes, restarts))
    schedule.runners = <void**>arena.empty(count * schedule.copies, sizeof(void*))
    cdef Stopping stopping
    cdef Plan plan
    runners = []
    for k, swaps in swaps_by_k.items():
        stopping = Stopping(max_iter, tol * column_share, tol / 50 if swaps >= 0 else 0, INFINITY)
        plan = Plan(start, swaps, stopping, policy, single, spherical, ordered, seed)
        for i in range(schedule.copies):
            runner = Runner()
            runner.set_up(points, sample, k, given, plan, 1 if lanes > 1 else team.threads, restarts == 1)
            runner.whole.history.watcher = watcher
            schedule.runners[len(runners)] = <void*>runner
            runners.append(runner)
    costs = np.empty((count, restarts))
    schedule.costs = <double*>address(costs)
    with nogil:
        team.run(run_restart, &schedule, count * restarts, lanes)
    finish(team, points.rows)
    fits = []
    for i in range(count):
        best = None
        for runner in runners[i * schedule.copies:(i + 1) * schedule.copies]:
            if runner.best >= 0 and (best is None or (runner.cost, runner.best) < (best.cost, best.best)):
                best = runner
        fits.append(best.result(costs[i]))
    return fits
