# Which form of the rows serves a job best. Labels are the same whichever is chosen.

# Up to these many multiplications a row, a fit in plain float64 beats the screen, unless the rows are many and long
# enough to be better skipped by bounds than read.
cdef Py_ssize_t PLAIN_FIT = 64


cdef bint is_thin(Rows rows) noexcept:
    """Whether sparse rows are better read as entries than spread into dense tiles."""
    return rows.sparse and rows.d > WIDEST_PLAIN and 12.0 * index_at(&rows.starts, rows.n) < <double>rows.n * rows.d


cdef bint has_few_entries(Rows rows, Py_ssize_t k) noexcept:
    return is_thin(rows) and index_at(&rows.starts, rows.n) < rows.d < 1 << 24 and rows.n * k < 1 << 22


cdef bint has_few_rows(Rows rows, Py_ssize_t k) noexcept:
    return rows.n <= (8 if rows.d < 32 else 48) and rows.n * (k + rows.d) < 1 << 22 and rows.d <= 1 << 16


cdef double surviving_share(Rows rows) noexcept:
    """About what share of the centres a box fails to rule out. Rows such as pixels come near their neighbours."""
    cdef double[3][NARROW] trio
    cdef double near, far, surviving = 0
    cdef Py_ssize_t i, row
    for i in range(32):
        row = i * (rows.n - TILE) // 32
        load_rows(rows, row, 1, trio[0], NARROW, 1)
        load_rows(rows, row + TILE - 1, 1, trio[1], NARROW, 1)
        load_rows(rows, (row + rows.n // 3) % rows.n, 1, trio[2], NARROW, 1)
        near, far = ordered_squares(trio[0], trio[1], rows.d), ordered_squares(trio[0], trio[2], rows.d)
        surviving += 2 * sqrt(near / far) if 4 * near < far else 1
    return surviving / 32 + 0.02


cdef Points plain_points(Rows rows, Team team):
    """For passes that search nothing."""
    cdef Points points = Points()
    points.describe(rows, team, 512, is_thin(rows))
    return points


cdef Points screened_points(Rows rows, Team team, bint keep):
    # The screen's error bound and its 32-bit columns hold up to these.
    if rows.d >= 1 << 31 or (rows.longest if is_thin(rows) else rows.d) > 1 << 24:
        raise ValueError(f"k-means takes at most 2**24 values a row and 2**31 - 1 columns, but X has {rows.d} columns")
    # Long blocks fill the tiles; short ones share out a small job.
    cdef Py_ssize_t block = min(LONGEST_SCREEN_BLOCK, round_up(rows.n // 8 + 1, 64))
    if is_thin(rows):
        return SparsePoints(rows, team, block, keep)
    return DensePoints(rows, team, min(block, round_up((1 << 19) // rows.d + 1, 32)), keep)


cdef Points points_for_fit(Rows rows, Team team, Py_ssize_t k):
    if rows.d <= NARROW or (
        rows.d <= WIDEST_PLAIN and k * (rows.d + 1) <= PLAIN_FIT and (rows.d <= 8 or rows.n < 4096)
    ):
        return BoxedPoints(rows, team, True, max(1 << 17, 1024 * k) if k >= 5 and rows.n > 256 else 0, 96)
    return screened_points(rows, team, True)


cdef Points points_for_pass(Rows rows, Team team, Py_ssize_t k):
    cdef double by_boxes, by_sorting
    if rows.d > NARROW:
        # The screen multiplies twice as fast, which must repay its packing. That is dearer from columns.
        if is_thin(rows) or rows.d > WIDEST_LANES or k > MOST_LANE_CENTERS or (
            (k / (3.0 if is_column_major(rows) else 1.0) - 16) * (rows.d - 14) > 1100 and rows.d > 14
        ):
            return screened_points(rows, team, False)
        return LanePoints(rows, team)
    # Costs are in centres scored by lanes. Sorting also needs enough rows to make boxes small in each column.
    by_boxes = 2.2 * k * (surviving_share(rows) if k >= 24 and rows.n > BOX_BLOCK else 1) - 6
    by_sorting = 40 + (12 << rows.d) if rows.n > 128 << 2 * rows.d else INFINITY
    if k < min(by_boxes, by_sorting, MOST_LANE_CENTERS):
        return LanePoints(rows, team)
    return BoxedPoints(rows, team, by_sorting < by_boxes, max(1 << 14, 128 * k), 512)


def prepare(Rows rows, Py_ssize_t k, threads):
    """Make the rows ready for any number of fits with about k centres, all on the calling thread."""
    return points_for_fit(rows, Team(threads), k)
