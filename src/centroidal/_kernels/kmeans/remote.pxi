# Clusters over rows that lie elsewhere, in chunks. A chunk keeps nothing between passes, so any worker can
# redo one. Centres travel as float64 arrays, parked ones included.


cdef Partition chunk_partition(Rows rows, centers, labels, threads):
    """A chunk's totals, with its rows given to the int32 `labels` or else to the nearest centres."""
    cdef Py_ssize_t k = len(centers)
    cdef Team team = Team(threads)
    cdef Points points = points_for_pass(rows, team, k) if labels is None else plain_points(rows, team)
    cdef Partition partition = Partition(points, k, threads, False)
    if partition.threads == 1 and not partition.stripes:
        # One stripe adds rows while they are in cache, and in the same order as a replay would.
        partition.stripes = 1
        partition.stripe_sums = <double*>partition.arena.zeros(k, partition.width * sizeof(double))
        partition.stripe_tallies = <Tally*>partition.arena.zeros(k, sizeof(Tally))
    if labels is None:
        partition.finder = points.finder(partition.centers, partition.threads, False)
        partition.restart()
        place_all(partition, range(k), centers)
        with nogil:
            partition.assign()
    else:
        partition.labels = <int*>address(labels)
        place_all(partition, range(k), centers)
        with nogil:
            partition.recount(-1)
        if not partition.cost() < LARGEST_VALUE * LARGEST_VALUE:
            refuse_unusable(rows)
    finish(team, rows)
    return partition


cdef int place_all(Clusters clusters, which, targets) except -1:
    cdef const double* target = <double*>address(targets)
    memset(clusters.spare, 0, clusters.width * sizeof(double))
    for j in which:
        memcpy(clusters.spare, target, clusters.d * sizeof(double))
        clusters.place(j, clusters.spare)
        target += clusters.d
    return 0


def chunk_totals(Rows rows, Py_ssize_t first, centers, labels, threads):
    """For each cluster its sum, weight and cost side by side, and its size and fingerprint. All add up.

    A fingerprint is the sum of the hashed numbers of the cluster's rows, so it changes when they do.
    """
    cdef Partition partition = chunk_partition(rows, centers, labels, threads)
    cdef Py_ssize_t j, row, d = rows.d
    amounts, members = np.empty((partition.k, d + 2)), np.zeros((partition.k, 2), np.uint64)
    cdef double* amount = <double*>address(amounts)
    cdef uint64_t* member = <uint64_t*>address(members)
    cdef uint64_t number
    cdef int* found = partition.labels
    if partition.points.order:
        found = <int*>partition.arena.empty(rows.n, sizeof(int))
    with nogil:
        if partition.points.order:
            partition.points.unsort(partition.labels, found)
        for j in range(partition.k):
            memcpy(amount, partition.sums + j * partition.width, d * sizeof(double))
            amount[d], amount[d + 1] = partition.tallies[j].weight, partition.tallies[j].cost
            amount += d + 2
        for row in range(rows.n):
            j, number = found[row], first + row
            member[2 * j] += 1
            member[2 * j + 1] += next_random(&number)
    return amounts, members


def chunk_offers(
    Rows rows, assigned, labels, centers, int wanted, Policy policy, bint spherical, uint64_t random, threads
):
    """The key, number and values of the best rows for empty clusters, once `assigned` became `centers`."""
    cdef Partition partition = chunk_partition(rows, assigned, labels, threads)
    cdef Offer* offers = <Offer*>partition.arena.empty(wanted, sizeof(Offer))
    cdef int i, found
    partition.policy, partition.spherical, partition.random = policy, spherical, random
    place_all(partition, range(partition.k), centers)
    with nogil:
        found = find_offers(partition, offers, wanted)
    finish(partition.team, rows)
    listed = []
    for i in range(found):
        values = np.empty(rows.d)
        partition.points.copy_row(offers[i].row, partition.spare)
        memcpy(address(values), partition.spare, rows.d * sizeof(double))
        listed.append((offers[i].key, partition.points.origin(offers[i].row), values))
    return listed


def chunk_sample(Rows rows, Rows mapped, Rows rough, Py_ssize_t size, uint64_t seed, threads):
    """About `size` weighted `rows`, drawn by weight and by the distance from `mapped` to `rough` centres."""
    cdef Team team = Team(threads)
    cdef Labeller labeller
    cdef Points points
    cdef double* near = NULL
    cdef int* labels = NULL
    cdef Py_ssize_t row
    if rough is None:
        refuse_unusable(rows)
    if size == 0:
        return None
    if size >= rows.n:
        weights = np.ones(rows.n) if rows.weight_array is None else rows.weight_array
        return subset(rows, np.arange(rows.n, dtype=np.intp)).weighted(weights)
    if rough is not None:
        points = points_for_pass(mapped, team, rough.n)
        labeller = Labeller(points, centers_from(rough, points.sparse), True)
        labeller.labels = <int*>labeller.arena.empty(rows.n, sizeof(int))
        labels = <int*>labeller.arena.empty(rows.n, sizeof(int))
        near = <double*>labeller.arena.empty(rows.n, sizeof(double))
        with nogil:
            labeller.run()
            for row in range(rows.n):
                near[points.origin(row)] = labeller.near[row]
            points.unsort(labeller.labels, labels)
        finish(team, rows)
    seed = substream(seed, 0)
    return draw_sample(plain_points(rows, team), labels, near, rough.n if near else 1, size, &seed)


@cython.final
cdef class Remote(Clusters):
    """Asks `chunks.totals(centers)` and `chunks.offers(assigned, centers, wanted, random)` for each pass."""

    cdef object chunks
    cdef object assigned  # the centres that the rows were last assigned to
    cdef object members  # each cluster's size and fingerprint

    def __init__(
        self, chunks, Py_ssize_t k, Py_ssize_t d, double total_weight, Policy policy, bint single,
        bint spherical,
    ):
        self.allocate(Team(1), k, d, False, 1)
        self.chunks, self.members, self.total_weight = chunks, np.zeros((k, 2), np.uint64), total_weight
        self.policy, self.single, self.spherical = policy, single, spherical

    cdef Py_ssize_t assign(self) noexcept nogil:
        with gil:
            try:
                return 0 if self.team.failure else self.collect_totals()
            except BaseException as error:
                self.team.abort(error)
        return 0

    cdef void reseed(self, int count) noexcept nogil:
        with gil:
            try:
                self.collect_offers(count)
            except BaseException as error:
                self.team.abort(error)

    cdef void permute(self, const int* new_index, int* holder) noexcept nogil:
        Clusters.permute(self, new_index, holder)
        with gil:
            try:
                self.members = self.members[np.argsort([new_index[j] for j in range(self.k)])]
            except BaseException as error:
                self.team.abort(error)

    cdef Py_ssize_t collect_totals(self) except -1:
        """Returns how many clusters gained or lost rows."""
        centers = self.centers.to_array(False)
        memset(self.centers.drift, 0, self.k * sizeof(double))
        if np.array_equal(centers, self.assigned):
            return 0
        amounts, members = self.chunks.totals(centers)
        changed = (members != self.members).any(axis=1).tolist()
        self.assigned, self.members = centers, members
        cdef const double* amount = <double*>address(amounts)
        cdef Py_ssize_t j, d = self.d
        for j in range(self.k):
            memcpy(self.sums + j * self.width, amount, d * sizeof(double))
            self.tallies[j].weight, self.tallies[j].cost = amount[d], amount[d + 1]
            self.tallies[j].events += <bint>changed[j]
            amount += d + 2
        return sum(changed)

    cdef int collect_offers(self, int count) except -1:
        targets = self.chunks.offers(self.assigned, self.centers.to_array(False), count, self.random)
        next_random(&self.random)  # as each chunk has done
        if self.single:
            targets = targets.astype("f").astype("d")
        return place_all(self, [self.empties[i] for i in range(len(targets))], targets)

    def descend(
        self, Rows start, Py_ssize_t max_iter, double tol, bint ordered, uint64_t seed, restart, watcher
    ):
        """The final Lloyd run of one restart, as `fit` would return it, but with no labels."""
        cdef Descent descent = Descent(self, ordered)
        cdef Py_ssize_t j
        place_all(self, range(self.k), centers_from(start, False).to_array(False))
        self.random, self.history.watcher = substream(seed, 2 * restart + 1), watcher
        self.collect_totals()
        cdef bint converged = descent.run(Stopping(max_iter, tol, 0, INFINITY))
        self.team.check()
        return Fitted(
            self.centers.to_array(self.single), np.empty(0, "i"), self.members[:, 0].astype("q"),
            np.array([self.tallies[j].cost for j in range(self.k)]), self.cost(),
            self.history.distortions(self.total_weight), converged, np.array([self.cost()]),
            sum([self.tallies[j].weight == 0 for j in range(self.k)]),
        )

    def means(self, uint64_t seed):
        """What `update` returns, for chunks that have labels of their own."""
        self.random = seed
        self.collect_totals()
        self.update()
        self.team.check()
        return self.centers.to_array(self.single), [not self.is_parked(j) for j in range(self.k)]
