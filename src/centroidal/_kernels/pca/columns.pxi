# Sums and sums of squares of each column, about a shift that lies among its values.

from libc.math cimport NAN

cdef enum:
    SUM_ROWS = 256
    SUM_COLUMNS = 128
    SUM_PARTS = 32  # fixed by the data alone, so that the bits do not depend on the threads


cdef inline double median_of_three(const double* values, Py_ssize_t step) noexcept nogil:
    return max(min(values[0], values[step]), min(max(values[0], values[step]), values[2 * step]))


cdef void spread_rows(Rows rows, Py_ssize_t* chosen) noexcept nogil:
    """Nine rows at even steps through the total weight."""
    cdef Py_ssize_t i, row
    cdef double passed = 0
    for i in range(9):
        chosen[i] = (2 * i + 1) * rows.n // 18
    i = 0
    for row in range(rows.n if rows.weights else 0):
        passed += rows.weights[row]
        while i < 9 and passed > (2 * i + 1) * rows.total_weight / 18:
            chosen[i] = row
            i += 1


def typical_row(Rows rows):
    """For each column a median of nine values.

    Unlike a mean it is exact for a constant column, whole for whole numbers and of the input's own precision.
    """
    cdef Py_ssize_t[9] chosen
    cdef double[9][SUM_COLUMNS] sample
    cdef double[3] medians
    cdef Py_ssize_t piece, width, i, j
    result = np.empty(rows.d)
    cdef double* typical = doubles(result)
    with nogil:
        spread_rows(rows, chosen)
        for piece in range(pieces(rows.d, SUM_COLUMNS)):
            width = min(SUM_COLUMNS, rows.d - piece * SUM_COLUMNS)
            for i in range(9):
                load_window(rows, Window(chosen[i], 1, piece * SUM_COLUMNS, width), sample[i], 0)
            for j in range(width):
                for i in range(3):
                    medians[i] = median_of_three(&sample[i][j], 3 * SUM_COLUMNS)
                typical[piece * SUM_COLUMNS + j] = median_of_three(medians, 1)
    return result


cdef struct ColumnJob:
    void* rows
    void* team
    const double* shift
    double* totals  # for each part: sums, squares, and for sparse rows the weight and count of the entries
    char* scratch
    Py_ssize_t parts, step, scratch_bytes


cdef inline void add_columns(
    const Real* values, Py_ssize_t stride, Window window,
    const double* weights, ColumnJob* job, double* totals,
) noexcept nogil:
    cdef Py_ssize_t group, column, i
    cdef vd shift, value, weighted, sums, squares, largest
    for group in range(pieces(window.width, DLANES)):
        column = window.column + group * DLANES
        shift = load_d(job.shift + column)
        sums = squares = largest = splat_d(0)
        for i in range(window.count):
            value = load_real(<const Real*>(<const char*>values + i * stride) + group * DLANES)
            prefetch_far(<const char*>values + i * stride + (group * DLANES + 32) * sizeof(Real))
            largest = max_d(largest, abs_d(value))
            value = value - shift
            weighted = value * splat_d(weights[window.first + i]) if weights else value
            sums = sums + weighted
            squares = fma_d(weighted, value, squares)
        squares = where_less_d(splat_d(LARGEST_VALUE), largest, splat_d(NAN), squares)
        store_d(totals + column, load_d(totals + column) + sums)
        store_d(totals + job.step + column, load_d(totals + job.step + column) + squares)


cdef void sum_dense_part(void* context, Py_ssize_t part, int worker) noexcept nogil:
    cdef ColumnJob* job = <ColumnJob*>context
    cdef Py_ssize_t n = (<Rows>job.rows).n, d = (<Rows>job.rows).d
    cdef Py_ssize_t blocks = pieces(n, SUM_ROWS), block, piece
    cdef Py_ssize_t width = SUM_COLUMNS if lies_by_rows(<Rows>job.rows) else 16
    cdef const double* weights = (<Rows>job.rows).weights
    cdef double* totals = job.totals + 2 * part * job.step
    cdef Window window
    cdef Patch patch
    for block in range(blocks * part // job.parts, blocks * (part + 1) // job.parts):
        if block % 16 == 15 and (<Team>job.team).stopped():
            return
        for piece in range(pieces(d, width)):
            window = Window(block * SUM_ROWS, 0, piece * width, 0)
            window.count, window.width = min(SUM_ROWS, n - window.first), min(width, d - window.column)
            patch = read_patch(<Rows>job.rows, window, <double*>(job.scratch + worker * job.scratch_bytes))
            if patch.single:
                add_columns(<const float*>patch.data, patch.stride, window, weights, job, totals)
            else:
                add_columns(<const double*>patch.data, patch.stride, window, weights, job, totals)


cdef void sum_sparse_part(void* context, Py_ssize_t part, int worker) noexcept nogil:
    cdef ColumnJob* job = <ColumnJob*>context
    cdef Py_ssize_t n = (<Rows>job.rows).n, row, i
    cdef double* values = <double*>(job.scratch + worker * job.scratch_bytes)
    cdef Py_ssize_t* columns = <Py_ssize_t*>values + (<Rows>job.rows).longest
    cdef double* totals
    cdef double weight, value
    for row in range(n * part // job.parts, n * (part + 1) // job.parts):
        if row % 1024 == 1023 and (<Team>job.team).stopped():
            return
        weight = weight_of(<Rows>job.rows, row)
        for i in range(load_entries(<Rows>job.rows, row, columns, values)):
            value = values[i] - job.shift[columns[i]] if fabs(values[i]) <= LARGEST_VALUE else NAN
            totals = job.totals + 4 * (part * job.step + columns[i])
            totals[0] += weight * value
            totals[1] += weight * value * value
            totals[2] += weight
            totals[3] += weight > 0


def column_sums(Rows rows, shift, threads):
    """Σw(x - shift) and Σw(x - shift)² for each column, as the rows of one array.

    For sparse input they cover the stored entries, and two more rows give their weight and their number.
    Entries of zero weight are not counted.
    """
    cdef Team team = Team(threads)
    cdef Arena arena = Arena()
    cdef ColumnJob job
    cdef Py_ssize_t size = index_at(&rows.starts, rows.n) if rows.sparse else rows.n * rows.d
    job.rows, job.team, job.step = <void*>rows, <void*>team, round_up(rows.d, 16)
    job.parts = max(1, min(SUM_PARTS, size // (32 * job.step + 16384), 2 ** 21 // job.step))
    job.shift = padded_copy(arena, shift, rows.d)
    job.scratch_bytes = 16 * rows.longest if rows.sparse else 8 * SUM_ROWS * min(SUM_COLUMNS, job.step)
    job.scratch = <char*>arena.empty(min(team.threads, job.parts), job.scratch_bytes)
    totals = np.zeros([job.parts, job.step, 4] if rows.sparse else [job.parts, 2, job.step])
    job.totals = doubles(totals)
    with nogil:
        team.run(sum_sparse_part if rows.sparse else sum_dense_part, &job, job.parts, team.threads)
    totals = (totals.transpose(0, 2, 1) if rows.sparse else totals)[:, :, :rows.d].sum(axis=0)
    if not np.isfinite(totals).all() and not team.failure:
        team.fail(BAD_VALUE)
    finish(team, rows)
    return totals
