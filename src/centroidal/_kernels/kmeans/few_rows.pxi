# Nearest centres row by row, in float64. For a few rows this costs less than any packing.

cdef enum:
    FEW_ROWS = 6


cdef struct Closest:
    double distance, second
    int label


cdef inline void note_distance(Closest* closest, int label, double distance) noexcept nogil:
    closest.second = min(closest.second, max(closest.distance, distance))
    closest.label = label if distance < closest.distance else closest.label
    closest.distance = min(closest.distance, distance)


cdef int nearest_center(Centers centers, const Point* point) noexcept nogil:
    cdef Closest closest = Closest(INFINITY, INFINITY, 0)
    cdef int j
    for j in range(centers.k):
        note_distance(&closest, j, centers.distance(point, j))
    if not too_close_to_call(closest.distance, closest.second, centers.d, centers.sparse):
        return closest.label
    cdef Nearest best = Nearest(0, -1)
    for j in range(centers.k):
        consider(centers, point, j, centers.distance(point, j), &best)
    return best.label


cdef bint label_few(Rows rows, Rows centers, int* labels) except -1:
    """Label up to FEW_ROWS rows against centres that are read where they lie.

    Returns False, for another route to decide, on a near tie or an unusable value.
    """
    cdef Py_ssize_t i, j, part, count, width = padded_width(rows.d), batch = min(centers.n, max(1, 1024 // width))
    cdef Arena arena = Arena()
    cdef double* points = <double*>arena.zeros(rows.n + batch, width * sizeof(double))
    cdef double* loaded = points + rows.n * width
    cdef Closest[FEW_ROWS] closest
    cdef double distance, checksum = 0
    with nogil:
        load_rows(rows, 0, rows.n, points, width, 1)
        for i in range(rows.n):
            closest[i] = Closest(INFINITY, INFINITY, 0)
        for part in range((centers.n + batch - 1) // batch):
            count = min(batch, centers.n - part * batch)
            load_rows(centers, part * batch, count, loaded, width, 1)
            for i in range(rows.n):
                for j in range(count):
                    distance = squares_between(points + i * width, loaded + j * width, 1, width)
                    checksum += distance
                    note_distance(&closest[i], <int>(part * batch + j), distance)
    for i in range(rows.n):
        if too_close_to_call(closest[i].distance, closest[i].second, rows.d, False):
            return False
        labels[i] = closest[i].label
    return checksum < LARGEST_VALUE * LARGEST_VALUE and all_usable(points, rows.n * width)
