# A weighted sample that stands in for all the rows while centres are being sought.
#
# Half of it is drawn by weight, and half by weight times squared distance to rough centres, so that a small
# distant cluster is certain to be in it. One draw falls in each equal stretch of that mass: on sorted rows this
# spreads the sample evenly through space.


cdef Rows draw_sample(Points points, const double* near, Py_ssize_t size, uint64_t* random):
    cdef Py_ssize_t row, found = 0, drawn = 0
    cdef double share, weight, reached = 0, cost = 0, target = uniform(random)
    with nogil:
        for row in range(points.n if near else 0):
            cost += near[row]
    cdef double by_cost = size / (2 * cost) if cost > 1e-280 else 0
    cdef double by_weight = size / ((2 if by_cost else 1) * points.rows.total_weight)
    index, weights = np.empty(size + 1, np.intp), np.empty(size + 1)
    cdef Py_ssize_t* chosen = <Py_ssize_t*>address(index)
    cdef double* chosen_weights = <double*>address(weights)
    cdef int hits
    with nogil:
        for row in range(points.n):
            if row % (1 << 20) == 0 and points.team.stopped():
                break
            weight = weight_of(points.rows, row)
            share = by_weight * weight + (by_cost * near[row] if by_cost else 0)
            reached += share
            if reached > target and found <= size:
                hits = 0
                while reached > target:
                    hits, drawn = hits + 1, drawn + 1
                    target = drawn + uniform(random)
                chosen[found], chosen_weights[found] = row, weight if share >= 2 else hits * weight / share
                found += 1
    finish(points.team, points.rows)
    return subset(points.rows, index[:found]).weighted(weights[:found])


def sample(Points points, Py_ssize_t k, Py_ssize_t size, bint spherical, uint64_t seed):
    """Prepare about `size` weighted rows on which k centres cost about what they cost on all."""
    cdef uint64_t random = substream(seed, 1ULL << 63)
    cdef Rows even = draw_sample(points, NULL, min(size, 16 * k + 256), &random)
    cdef Partition rough
    cdef Seeder seeder
    try:
        rough = Partition(points_for_fit(even, points.team, k), k, points.team.threads, False)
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
        centers = Centers(k, points.d, points.sparse)
        memcpy(centers.values, rough.centers.values, k * centers.width * sizeof(double))
        for j in range(k):
            centers.changed(j)
    cdef Labeller labeller = Labeller(points, centers, True)
    labeller.labels = <int*>labeller.arena.empty(points.n, sizeof(int))
    with nogil:
        labeller.run()
    finish(points.team, points.rows)
    cdef Rows drawn = draw_sample(points, labeller.near, size, &random)
    points.spare -= min(points.spare, 2 * drawn.nbytes + 40 * drawn.n)
    cdef Points prepared = points_for_fit(drawn, points.team, k)
    prepared.spare = drawn.nbytes // 2 + (16 << 20)
    return prepared
