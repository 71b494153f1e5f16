# A weighted sample that stands in for all the rows while centres are being sought.
#
# Rough centres divide the rows into strata. Nearly half of the sample is drawn by weight, as much by weight times
# squared distance to those centres, and the rest evenly from each stratum, so that a small distant cluster is
# certain to be in it. Within a stratum one draw falls in each equal stretch of that mass. Each therefore gets its due
# to within one row, and on sorted rows the sample is spread evenly through space.


cdef struct Stratum:
    double weight, by_weight  # the latter is the draws for each unit of weight
    double reached, target, drawn


cdef Rows draw_sample(
    Points points, const int* labels, const double* near, Py_ssize_t count, Py_ssize_t size, uint64_t* random
):
    """From `count` strata, with each row's weighted squared distance. For just one, both arrays may be NULL."""
    cdef Py_ssize_t row, j, found = 0
    cdef Arena arena = Arena()
    cdef Stratum* strata = <Stratum*>arena.zeros(count, sizeof(Stratum))
    cdef Stratum* own
    cdef double share, weight, cost = 0
    with nogil:
        for row in range(points.n if near else 0):
            cost += near[row]
            strata[labels[row]].weight += weight_of(points.rows, row)
    cdef double by_cost = 0.46 * size / cost if cost > 1e-280 else 0
    for j in range(count):
        strata[j].by_weight = size * (0.46 if by_cost else 1) / points.rows.total_weight
        if by_cost and strata[j].weight > 1e-280:
            strata[j].by_weight += 0.08 * size / (count * strata[j].weight)
        strata[j].target = uniform(random)
    index, weights = np.empty(size + count, np.intp), np.empty(size + count)
    cdef Py_ssize_t* chosen = <Py_ssize_t*>address(index)
    cdef double* chosen_weights = <double*>address(weights)
    cdef int hits
    with nogil:
        for row in range(points.n):
            if row % (1 << 20) == 0 and points.team.stopped():
                break
            weight, own = weight_of(points.rows, row), strata + (labels[row] if labels else 0)
            share = own.by_weight * weight + (by_cost * near[row] if by_cost else 0)
            own.reached += share
            if own.reached > own.target and found < size + count:
                hits = 0
                while own.reached > own.target:
                    hits += 1
                    own.drawn += 1
                    own.target = own.drawn + uniform(random)
                chosen[found], chosen_weights[found] = row, weight if share >= 2 else hits * weight / share
                found += 1
    finish(points.team, points.rows)
    return subset(points.rows, index[:found]).weighted(weights[:found])


def sample(Points points, Py_ssize_t k, Py_ssize_t size, bint spherical, uint64_t seed):
    """Prepare about `size` weighted rows on which k centres cost about what they cost on all."""
    cdef uint64_t random = substream(seed, 1ULL << 63)
    # Sorted rows are spread evenly as it is, and for sparse or very long ones more centres would be dear.
    cdef bint coarse = points.order != NULL or points.sparse or points.d > 1 << 14
    cdef Py_ssize_t strata = k if coarse else max(k, min(max(16, 2 * k), 48))
    cdef Rows even = draw_sample(points, NULL, NULL, 1, min(size, 16 * strata + 256), &random)
    cdef Partition rough
    cdef Seeder seeder
    try:
        rough = Partition(points_for_fit(even, points.team, strata), strata, points.team.threads, False)
        rough.random, rough.spherical = random, spherical
        seeder = Seeder(rough)
        with nogil:
            seeder.grow(0)
        finish(points.team, even)
    except UnusableValue:
        refuse_unusable(points.rows)  # which knows the row's real number
        raise

    cdef Centers centers = rough.centers
    cdef Py_ssize_t j
    if centers.sparse != points.sparse:
        # A sample of sparse rows can be dense enough to be read the other way, or the reverse.
        centers = Centers(strata, points.d, points.sparse)
        memcpy(centers.values, rough.centers.values, strata * centers.width * sizeof(double))
        for j in range(strata):
            centers.changed(j)
    cdef Labeller labeller = Labeller(points, centers, True)
    labeller.labels = <int*>labeller.arena.empty(points.n, sizeof(int))
    with nogil:
        labeller.run()
    finish(points.team, points.rows)
    cdef Rows drawn = draw_sample(points, labeller.labels, labeller.near, strata, size, &random)
    points.spare -= min(points.spare, 2 * drawn.nbytes + 40 * drawn.n)
    cdef Points prepared = points_for_fit(drawn, points.team, k)
    prepared.spare = drawn.nbytes // 2 + (16 << 20)
    return prepared
