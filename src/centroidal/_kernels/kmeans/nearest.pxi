# The nearest centre of one row, by the definition.


cdef inline bint too_close_to_call(double a, double b, Py_ssize_t d, bint sparse) noexcept nogil:
    """Whether the ordered sums might compare otherwise than two distances do.

    A sum of d terms is off by at most d · 2⁻⁵³ of their magnitudes. A sparse row's terms reach 500 times the
    result before `distance` falls back.
    """
    return fabs(a - b) <= (d + 8) * (5e-13 if sparse else 1e-15) * min(a, b) + 1e-300


cdef struct Nearest:
    double distance
    int label  # -1 before the first candidate


cdef inline void consider(Centers centers, const Point* point, int j, double distance, Nearest* best) noexcept nogil:
    """Keep the nearer of centre j and the best so far. Ties go to the lowest index."""
    cdef double mine, theirs
    if best.label >= 0:
        mine, theirs = distance, best.distance
        if too_close_to_call(mine, theirs, centers.d, centers.sparse):
            mine, theirs = centers.ordered_distance(point, j), centers.ordered_distance(point, best.label)
        if mine > theirs or (mine == theirs and j > best.label):
            return
    best.distance, best.label = distance, j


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
