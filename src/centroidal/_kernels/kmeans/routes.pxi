# Which form of the rows serves a job best. Labels are the same whichever is chosen.

# Up to these many multiplications a row, plain float64 beats the screen. A single pass must also pay for packing,
# and rows that overflow the cache are better skipped by bounds than read.
cdef Py_ssize_t PLAIN_FIT = 64
cdef Py_ssize_t PLAIN_PASS = 160


cdef bint is_thin(Rows rows) noexcept:
    """Whether sparse rows are better read as entries than spread into dense tiles."""
    return rows.sparse and rows.d > WIDEST_BOXED and 12.0 * index_at(&rows.starts, rows.n) < <double>rows.n * rows.d


cdef Points plain_points(Rows rows, Team team):
    """For passes that search nothing."""
    cdef Points points = Points()
    points.describe(rows, team, 512, is_thin(rows))
    return points


cdef Points points_for(Rows rows, Team team, Py_ssize_t k, bint repeated):
    cdef Py_ssize_t plain = PLAIN_PASS if not repeated else PLAIN_FIT if rows.n * rows.d < 1 << 18 else 0
    if rows.d <= NARROW or (rows.d <= WIDEST_BOXED and k * (rows.d + 1) <= plain):
        if repeated:
            return BoxedPoints(rows, team, True, max(1 << 17, 1024 * k) if k >= 5 and rows.n > 256 else 0, 96)
        return BoxedPoints(rows, team, k >= 32 and rows.n > 256, max(1 << 14, 128 * k), 512)
    # Long blocks fill the tiles; short ones share out a small job.
    cdef Py_ssize_t block = min(LONGEST_SCREEN_BLOCK, round_up(rows.n // 8 + 1, 64), round_up((1 << 19) // rows.d + 1, 64))
    if is_thin(rows):
        return SparsePoints(rows, team, max(block, min(LONGEST_SCREEN_BLOCK, round_up(rows.n // 8 + 1, 64))), repeated)
    return DensePoints(rows, team, block, repeated)


def prepare(Rows rows, Py_ssize_t k, threads):
    """Make the rows ready for any number of fits with about k centres, all on the calling thread."""
    return points_for(rows, Team(threads), k, True)
