# Rectangles of the input, read in place where they hold floats and through a staging buffer otherwise.

cdef enum:
    TRANSPOSED_RUN = 256  # values taken from a column at a time: long enough for the hardware to prefetch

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


cdef inline double* doubles(array) except? NULL:
    return <double*>(NULL if array is None else address(array))


cdef double* padded_copy(Arena arena, vector, Py_ssize_t count) except NULL:
    """A contiguous float64 vector, or zeros for None, followed by zeros up to a whole number of vectors."""
    cdef double* copy = <double*>arena.zeros(count + LANES, 8)
    if vector is not None:
        memcpy(copy, address(vector), count * 8)
    return copy


cdef inline Strip column_strip(Rows rows, Py_ssize_t column) noexcept nogil:
    cdef Strip strip
    if rows.columns:
        return rows.columns[column]
    strip = rows.values
    strip.data += column * strip.stride
    strip.stride = rows.row_stride
    return strip


cdef void load_by_columns(Rows rows, Window window, double* out, Py_ssize_t step) noexcept nogil:
    cdef double[DLANES][TRANSPOSED_RUN] runs
    cdef vd[DLANES] square
    cdef Py_ssize_t group, run, first, count, width, i, j
    cdef Strip strip
    cdef Steps steps
    for group in range(pieces(window.width, DLANES)):
        width = min(DLANES, window.width - group * DLANES)
        for run in range(pieces(window.count, TRANSPOSED_RUN)):
            first = run * TRANSPOSED_RUN
            count = min(TRANSPOSED_RUN, window.count - first)
            for j in range(width):
                strip = column_strip(rows, window.column + group * DLANES + j)
                steps = Steps(1, 0, 0, count, strip.stride, 1)
                convert(&strip, strip.data + (window.first + first) * strip.stride, &steps, runs[j])
            for i in range(pieces(count, DLANES)):
                for j in range(DLANES):
                    square[j] = load_d(&runs[j][i * DLANES]) if j < width else splat_d(0)
                transpose(square)
                for j in range(DLANES):
                    if i * DLANES + j < count:
                        store_d(out + (first + i * DLANES + j) * step + group * DLANES, square[j])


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
    return not rows.columns and (rows.sparse or fabs(rows.values.stride) <= fabs(rows.row_stride))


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


def read_window(Rows rows, Py_ssize_t first, Py_ssize_t count, Py_ssize_t column, Py_ssize_t width):
    """A rectangle of the input as float64, unchecked."""
    cdef Py_ssize_t step = round_up(width, DLANES)
    window = np.empty((count, step))
    cdef double* out = doubles(window)
    with nogil:
        load_window(rows, Window(first, count, column, width), out, step)
    return window[:, :width]
