# Which form of the rows serves a job best. Labels are the same whichever is chosen.

# Up to these many multiplications a row, plain float64 beats the screen. A single pass must also pay for packing,
# and in a fit many long rows are better skipped by bounds than read.
cdef Py_ssize_t PLAIN_FIT = 64
cdef Py_ssize_t PLAIN_PASS = 256


cdef bint is_thin(Rows rows) noexcept:
    """Whether sparse rows are better read as entries than spread into dense tiles."""
    return rows.sparse and rows.d > WIDEST_PLAIN and 12.0 * index_at(&rows.starts, rows.n) < <double>rows.n * rows.d


cdef bint worth_sorting(Rows rows, Py_ssize_t k) noexcept:
    """For one pass, sorting costs as much as 40 centres. Rows such as pixels already come near their neighbours."""
    cdef double[3][NARROW] trio
    cdef double near, far, surviving = 0
    cdef Py_ssize_t i, row
    if k < 40 or rows.n <= 512 or rows.d > NARROW:
        return False
    for i in range(32):
        row = i * (rows.n - TILE) // 32
        load_rows(rows, row, 1, trio[0], NARROW, 1)
        load_rows(rows, row + TILE - 1, 1, trio[1], NARROW, 1)
        load_rows(rows, (row + rows.n // 3) % rows.n, 1, trio[2], NARROW, 1)
        near, far = ordered_squares(trio[0], trio[1], rows.d), ordered_squares(trio[0], trio[2], rows.d)
        surviving += 2 * sqrt(near / far) if 4 * near < far else 1
    return k * (surviving / 32 + 0.02) >= 40


cdef Points plain_points(Rows rows, Team team):
    """For passes that search nothing."""
    cdef Points points = Points()
    points.describe(rows, team, 512, is_thin(rows))
    return points


cdef Points points_for(Rows rows, Team team, Py_ssize_t k, bint repeated):
    # The screen's error bound and its 32-bit columns hold up to these.
    if rows.d >= 1 << 31 or (rows.longest if is_thin(rows) else rows.d) > 1 << 24:
        raise ValueError(f"k-means takes at most 2**24 values a row and 2**31 - 1 columns, but X has {rows.d} columns")
    cdef Py_ssize_t plain = PLAIN_PASS if not repeated else PLAIN_FIT if rows.d <= 8 or rows.n < 4096 else 0
    if rows.d <= NARROW or (rows.d <= WIDEST_PLAIN and k * (rows.d + 1) <= plain):
        if repeated:
            return BoxedPoints(rows, team, True, max(1 << 17, 1024 * k) if k >= 5 and rows.n > 256 else 0, 96)
        return BoxedPoints(rows, team, worth_sorting(rows, k), max(1 << 14, 128 * k), 512)
    if not repeated and k <= (4 if rows.d < 128 or not rows.single else 2) and not is_thin(rows):
        return plain_points(rows, team)
    # Long blocks fill the tiles; short ones share out a small job.
    cdef Py_ssize_t block = min(LONGEST_SCREEN_BLOCK, round_up(rows.n // 8 + 1, 64))
    if is_thin(rows):
        return SparsePoints(rows, team, block, repeated)
    return DensePoints(rows, team, min(block, round_up((1 << 19) // rows.d + 1, 32)), repeated)


def prepare(Rows rows, Py_ssize_t k, threads):
    """Make the rows ready for any number of fits with about k centres, all on the calling thread."""
    return points_for(rows, Team(threads), k, True)
