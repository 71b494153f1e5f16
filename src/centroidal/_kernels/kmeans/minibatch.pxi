# The update of mini-batch k-means.


def absorb(Rows rows, labels, means, kept, totals):
    """Fold labelled rows into running means: mean = (kept · mean + Σ weight · row) / total.

    The arrays are contiguous: int32 labels within range, and float64 `means` (changed in place), `kept` and `totals`.
    """
    cdef Points points = plain_points(rows, Team(1))
    cdef Cursor* cursor = points.cursors(points.arena, 1)
    cdef const int* label = <int*>address(labels)
    cdef const double* before = <double*>address(kept)
    cdef const double* after = <double*>address(totals)
    cdef double* values = <double*>address(means)
    cdef Py_ssize_t i, j, block, row, k = len(totals), d = rows.d
    cdef const Point* point
    cdef double* mean
    cdef double share
    with nogil:
        for j in range(k):
            if after[j] > before[j]:
                share, mean = before[j] / after[j], values + j * d
                for i in range(d):
                    mean[i] *= share
        for block in range(points.blocks):
            walk(cursor, block * points.block, ALL_ROWS, points.rows_in(block))
            for row in range(cursor.count):
                j = label[cursor.first + row]
                if after[j] > before[j]:
                    point, mean = points.point(cursor, <int>row), values + j * d
                    share = weight_of(rows, cursor.first + row) / after[j]
                    if point.columns:
                        add_point(mean, point, share)
                    else:
                        for i in range(d):
                            mean[i] += share * point.values[i]
