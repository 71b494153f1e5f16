# Splits the centres into equal groups of near neighbours. It affects speed only, never a label.


cdef void split_into_groups(
    Centers centers, Keyed* members, Py_ssize_t count, Py_ssize_t group_size, int rounds, double* halves
) noexcept nogil:
    """Reorder `members` by repeated balanced 2-means. `halves` is scratch for two vectors."""
    cdef Py_ssize_t i, width = centers.width, left = (count + group_size - 1) // group_size // 2 * group_size
    cdef const double* center
    cdef int _round
    if left == 0:
        return
    memcpy(halves, centers.at(members[0].second), width * sizeof(double))
    memcpy(halves + width, centers.at(members[count - 1].second), width * sizeof(double))
    for _round in range(rounds):
        if _round:
            memset(halves, 0, 2 * width * sizeof(double))
            for i in range(count):
                center = centers.at(members[i].second)
                add_scaled(halves + width * (i >= left), center, 1.0 / (left if i < left else count - left), width)
        for i in range(count):
            center = centers.at(members[i].second)
            members[i].first = (
                squares_between(center, halves, 1, width) - squares_between(center, halves + width, 1, width)
            )
        nth_element(members, members + left, members + count)
    split_into_groups(centers, members, left, group_size, rounds, halves)
    split_into_groups(centers, members + left, count - left, group_size, rounds, halves)
