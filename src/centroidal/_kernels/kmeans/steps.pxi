# The single steps, as Python calls them.


cdef Centers centers_from(Rows array, bint sparse):
    cdef Centers centers = Centers(array.n, array.d, sparse)
    centers.fill(array)
    return centers


def check_values(Rows rows):
    refuse_unusable(rows)


def assign(Rows rows, Rows centers, threads, bint measure=False):
    """Each row's nearest centre, and each cluster's weighted cost if `measure` is set."""
    labels = np.empty(rows.n, "i")
    cdef int* out = <int*>address(labels)
    costs = np.zeros(centers.n) if measure else None
    cdef double* cost_data = <double*>(address(costs) if measure else NULL)
    cdef Team team = Team(threads)
    if has_few_entries(rows, centers.n):
        table = FewEntries().table(rows, centers, team)
        if table is not None and label_by_table(rows, table, out, cost_data):
            return labels, costs
    elif has_few_rows(rows, centers.n) and not measure and FewRows().label(rows, centers, team, out):
        return labels, None
    cdef Points points = points_for_pass(rows, team, centers.n)
    cdef Labeller labeller = Labeller(points, centers_from(centers, points.sparse), measure)
    cdef Py_ssize_t row
    labeller.labels = <int*>labeller.arena.empty(rows.n, sizeof(int)) if points.order else out
    with nogil:
        labeller.run()
    finish(points.team, rows)
    with nogil:
        for row in range(rows.n if measure else 0):
            cost_data[labeller.labels[row]] += labeller.near[row]
        if points.order:
            points.unsort(labeller.labels, out)
    return labels, costs


def distances(Rows rows, Rows centers, threads, dtype):
    """The n × k table of Euclidean distances."""
    cdef Team team = Team(threads)
    squares = FewEntries().table(rows, centers, team) if has_few_entries(rows, centers.n) else None
    if squares is not None:
        return np.ascontiguousarray(np.sqrt(squares, out=squares).T, dtype)
    cdef Points points = plain_points(rows, team)
    cdef int workers = <int>min(points.team.threads, points.blocks)
    out = np.empty((rows.n, centers.n), dtype)
    cdef DistanceTable table = DistanceTable(points, centers_from(centers, points.sparse), out, workers)
    with nogil:
        points.team.run(measure_rows, <void*>table, points.blocks, workers)
    finish(points.team, rows)
    return out


def update(Rows rows, labels, Py_ssize_t k, Policy policy, uint64_t seed, threads):
    """The mean of each cluster, and whether each found a place. `labels` is contiguous int32, within range."""
    cdef Partition partition = Partition(plain_points(rows, Team(threads)), k, threads, False)
    partition.labels, partition.policy, partition.random = <int*>address(labels), policy, seed
    partition.single = rows.single
    cdef int i
    with nogil:
        partition.recount(-1)
        if not partition.cost() < LARGEST_VALUE * LARGEST_VALUE:
            with gil:
                refuse_unusable(rows)
        partition.update()
    finish(partition.team, rows)
    return partition.centers.to_array(rows.single), [not partition.is_parked(i) for i in range(k)]
