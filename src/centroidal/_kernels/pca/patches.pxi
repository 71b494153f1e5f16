# Rectangles of the input, read in place where they hold floats and through a staging buffer otherwise.

cdef enum:
    COLUMN_RUN = 256  # values taken from a column at a time: long enough for the hardware to prefetch

ctypedef fused Real:
    float
    double


cdef struct Window:
    Py_ssize_t first, count  # rows
    Py_ssize_t column, width


cdef struct Patch:
    # Each row may be read up to a whole number of vectors. The extra lanes hold anything.
    const char* data
    Py_ssize_t stride
    bint single


cdef inline Py_ssize_t pieces(Py_ssize_t count, Py_ssize_t size) noexcept nogil:
    return (count + size - 1) // size


cdef inline vd load_real(const Real* values) noexcept nogil:
    if Real is float:
        return load_widened(values)
    else:
        return load_d(values)


cdef inline double dot(const double* a, const double* b, Py_ssize_t count) noexcept nogil:
    """Over whole vectors."""
    cdef vd sums = splat_d(0)
    cdef Py_ssize_t j
    for j in range(pieces(count, DLANES)):
        sums = fma_d(load_d(a + j * DLANES), load_d(b + j * DLANES), sums)
    return total(sums)


cdef inline double* doubles(array) except? NULL:
    """The data of a contiguous float64 array, or NULL for None."""
    if array is None:
        return NULL
    if not array.flags.c_contiguous or array.dtype.char != "d":
        raise TypeError("the kernels need a contiguous float64 array here")
    return <double*>address(array)


cdef double* padded_copy(Arena arena, vector, Py_ssize_t count) except NULL:
    """A contiguous float64 vector, or zeros for None, followed by zeros up to a whole number of vectors."""
    cdef double* copy = <double*>arena.zeros(count + LANES, 8)
    if vector is not None:
        if len(vector) != count:
            raise ValueError(f"a vector of {count} values is needed, not of {len(vector)}")
        memcpy(copy, doubles(vector), count * 8)
    return copy


cdef inline Patch read_column(
    Rows rows, Py_ssize_t first, Py_ssize_t count, Py_ssize_t column, double* staging
) noexcept nogil:
    """A run of one dense column, then anything up to a multiple of 16: whole vectors and whole tiles."""
    cdef Strip strip = column_of(rows, column)
    cdef Steps steps = Steps(1, 0, 0, count, strip.stride, 1)
    cdef const char* start = strip.data + first * strip.stride
    cdef bint real = strip.kind == layout.FLOAT32 or strip.kind == layout.FLOAT64
    cdef bint plain = strip.stride == strip.size and not strip.irregular
    if real and plain and first + round_up(count, 16) <= rows.n:
        return Patch(start, 0, strip.kind == layout.FLOAT32)
    convert(&strip, start, &steps, staging)
    return Patch(<char*>staging, 0, False)


cdef inline void prefetch_column(
    Rows rows, Py_ssize_t first, Py_ssize_t count, Py_ssize_t column
) noexcept nogil:
    """Each run of a column starts on a new page, where the hardware would wait before it guesses."""
    cdef Strip strip
    cdef Py_ssize_t line
    if column < rows.d:
        strip = column_of(rows, column)
        for line in range(pieces(count * strip.size, 64) if strip.stride == strip.size else 0):
            prefetch_far(strip.data + first * strip.stride + 64 * line)


cdef inline vd load_from(Patch run, Py_ssize_t position) noexcept nogil:
    if run.single:
        return load_widened(<const float*>run.data + position)
    return load_d(<const double*>run.data + position)


cdef void load_by_columns(Rows rows, Window window, double* out, Py_ssize_t step) noexcept nogil:
    cdef double[DLANES][COLUMN_RUN] staging
    cdef Patch[DLANES] runs
    cdef vd[DLANES] square
    cdef Py_ssize_t group, run, first, count, column, width, i, j
    cdef double* corner
    for group in range(pieces(window.width, DLANES)):
        column, width = window.column + group * DLANES, min(DLANES, window.width - group * DLANES)
        for run in range(pieces(window.count, COLUMN_RUN)):
            first = run * COLUMN_RUN
            count = min(COLUMN_RUN, window.count - first)
            for j in range(width):
                runs[j] = read_column(rows, window.first + first, count, column + j, staging[j])
                prefetch_column(rows, window.first + first, count, column + j + DLANES)
            for i in range(pieces(count, DLANES)):
                for j in range(DLANES):
                    square[j] = load_from(runs[j], i * DLANES) if j < width else splat_d(0)
                transpose(square)
                corner = out + (first + i * DLANES) * step + group * DLANES
                for j in range(DLANES):
                    if i * DLANES + j < count:
                        store_d(corner + j * step, square[j])


cdef Py_ssize_t shifted_entries(
    Rows rows, Py_ssize_t first, Py_ssize_t count, const double* shift, Py_ssize_t* columns, double* values
) noexcept nogil:
    """The entries of some rows, end to end. Only columns that are stored in every row may have a shift."""
    cdef Py_ssize_t start = index_at(&rows.starts, first), i
    cdef Py_ssize_t entries = index_at(&rows.starts, first + count) - start
    cdef Steps steps = Steps(1, 0, 0, entries, rows.values.stride, 1)
    cdef Strip indices = rows.indices
    convert(&rows.values, rows.values.data + start * rows.values.stride, &steps, values)
    for i in range(entries):
        columns[i] = index_at(&indices, start + i)
    for i in range(entries if shift else 0):
        values[i] -= shift[columns[i]]
    return entries


cdef inline Py_ssize_t entries_in(Rows rows, Py_ssize_t row) noexcept nogil:
    return index_at(&rows.starts, row + 1) - index_at(&rows.starts, row)


cdef Py_ssize_t first_entry_from(Rows rows, Py_ssize_t row, Py_ssize_t column) noexcept nogil:
    cdef Py_ssize_t middle, low = index_at(&rows.starts, row), high = index_at(&rows.starts, row + 1)
    while low < high:
        middle = (low + high) // 2
        if index_at(&rows.indices, middle) < column:
            low = middle + 1
        else:
            high = middle
    return low


cdef void load_sparse_window(Rows rows, Window window, double* out, Py_ssize_t step) noexcept nogil:
    cdef double[64] values
    cdef Py_ssize_t i, j, start, stop
    cdef Steps steps = Steps(1, 0, 0, 0, rows.values.stride, 1)
    for i in range(window.count):
        memset(out + i * step, 0, window.width * 8)
        start = first_entry_from(rows, window.first + i, window.column)
        stop = first_entry_from(rows, window.first + i, window.column + window.width)
        while start < stop:
            steps.items = min(64, stop - start)
            convert(&rows.values, rows.values.data + start * rows.values.stride, &steps, values)
            for j in range(steps.items):
                out[i * step + index_at(&rows.indices, start + j) - window.column] = values[j]
            start += steps.items


cdef void load_window(Rows rows, Window window, double* out, Py_ssize_t step) noexcept nogil:
    """Write the window as float64 rows, `step` apart. Each may be overwritten up to a whole vector."""
    cdef Steps steps
    cdef const char* corner
    if rows.sparse:
        load_sparse_window(rows, window, out, step)
    elif window.width >= DLANES and lies_by_rows(rows):
        steps = Steps(window.count, rows.row_stride, step, window.width, rows.values.stride, 1)
        corner = rows.values.data + window.first * rows.row_stride + window.column * rows.values.stride
        convert(&rows.values, corner, &steps, out)
    else:
        load_by_columns(rows, window, out, step)


cdef inline bint lies_by_rows(Rows rows) noexcept nogil:
    return not is_column_major(rows)


cdef inline bint readable_in_place(Rows rows, Window window) noexcept nogil:
    if not rows_are_contiguous(rows) or rows.values.irregular or rows.row_stride < rows.d * rows.values.size:
        return False
    if rows.values.kind != layout.FLOAT32 and rows.values.kind != layout.FLOAT64:
        return False
    # Whole vectors must not reach past the last row.
    cdef Py_ssize_t rows_left = rows.n - window.first - window.count + 1
    return rows_left * rows.d - window.column >= round_up(window.width, LANES)


cdef inline Patch read_patch(Rows rows, Window window, double* staging) noexcept nogil:
    """`staging` has room for the window, with its width rounded up to LANES."""
    cdef Py_ssize_t step = round_up(window.width, LANES)
    if readable_in_place(rows, window):
        return Patch(
            rows.values.data + window.first * rows.row_stride + window.column * rows.values.size,
            rows.row_stride,
            rows.single,
        )
    load_window(rows, window, staging, step)
    return Patch(<char*>staging, step * 8, False)


cdef void transpose_into(
    double* out, Py_ssize_t out_step,
    const double* source, Py_ssize_t step, Py_ssize_t lines, Py_ssize_t width,
) noexcept nogil:
    """`source` is padded to whole vectors both ways, and `out` is not."""
    cdef vd[DLANES] square
    cdef Py_ssize_t band, group, top, i
    for band in range(pieces(lines, DLANES)):
        top = band * DLANES
        for group in range(pieces(width, DLANES)):
            for i in range(DLANES):
                square[i] = load_d(source + (top + i) * step + group * DLANES)
            transpose(square)
            for i in range(min(DLANES, width - group * DLANES)):
                if top + DLANES <= lines:
                    store_d(out + (group * DLANES + i) * out_step + top, square[i])
                else:
                    memcpy(out + (group * DLANES + i) * out_step + top, &square[i], (lines - top) * 8)
