# The tile loader. Dtypes, strides and containers end here: everything after it reads float64.

from cpython.exc cimport PyErr_CheckSignals
from libc.math cimport fabs, sqrt
from libc.stdint cimport int8_t, int16_t, int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t
from libc.stdlib cimport llabs
from libc.string cimport memcpy, memset

from centroidal._kernels cimport rows as layout
from centroidal._kernels.rows cimport Rows, Strip, address
from centroidal._kernels.simd cimport *
from centroidal._runtime.centroidal_pool cimport BAD_VALUE, NO_MEMORY, Arena, Team

import numpy as np

from centroidal._kernels.errors import UnusableValue

# Beyond this a sum of squares could overflow float64.
cdef double LARGEST_VALUE = 1e140

cdef enum:
    SPREAD_RUN = 256  # entries

include "convert.pxi"


cdef inline Py_ssize_t round_up(Py_ssize_t count, Py_ssize_t multiple) noexcept nogil:
    return (count + multiple - 1) // multiple * multiple


cdef inline double weight_of(Rows rows, Py_ssize_t row) noexcept nogil:
    return rows.weights[row] if rows.weights else 1.0


cdef inline Py_ssize_t index_at(const Strip* strip, Py_ssize_t position) noexcept nogil:
    if strip.size == 4:
        return (<const int32_t*>strip.data)[position]
    return (<const int64_t*>strip.data)[position]


cdef void normalize(double* values, Py_ssize_t count, Py_ssize_t step) noexcept nogil:
    """Bring a row to length 1. A zero row stays zero, and one that is too large stays so, to be refused."""
    cdef double squares = 0, factor
    cdef Py_ssize_t i, whole = count // DLANES if step == 1 else 0
    cdef vd sums = splat_d(0)
    cdef double[DLANES] lanes
    # Strided and contiguous rows add in the same order, so that both give the same bits.
    for i in range(whole):
        sums = sums + load_d(values + i * DLANES) * load_d(values + i * DLANES)
    store_d(lanes, sums)
    for i in range(whole * DLANES, count):
        lanes[i % DLANES] += values[i * step] * values[i * step]
    squares = total(load_d(lanes))
    if squares > LARGEST_VALUE * LARGEST_VALUE:
        for i in range(count):
            if fabs(values[i * step]) > LARGEST_VALUE:
                return
    if squares < 1e-280:
        # The squares may have underflowed. A power of two changes no digit.
        squares = 0
        for i in range(count):
            values[i * step] *= 2.0 ** 600
            squares += values[i * step] * values[i * step]
    if squares > 0:
        factor = 1 / sqrt(squares)
        if step == 1:
            for i in range(count):
                values[i] *= factor
        else:
            for i in range(count):
                values[i * step] *= factor


cdef Py_ssize_t load_entries(
    Rows rows, Py_ssize_t first, Py_ssize_t* columns, double* values, Py_ssize_t row_count=1
) noexcept nogil:
    """The stored entries of sparse rows that have no shift. Returns how many there are."""
    cdef Strip indices = rows.indices
    cdef Py_ssize_t i, offset, start = index_at(&rows.starts, first)
    cdef Py_ssize_t count = index_at(&rows.starts, first + row_count) - start
    cdef Steps steps = Steps(1, 0, 0, count, rows.values.stride, 1)
    convert(&rows.values, rows.values.data + start * rows.values.stride, &steps, values)
    for i in range(count):
        columns[i] = index_at(&indices, start + i)
    if rows.gain:
        for i in range(count):
            values[i] *= rows.gain[columns[i]]
    for i in range(first, first + row_count if rows.normalize else first):
        offset = index_at(&rows.starts, i)
        normalize(values + (offset - start), index_at(&rows.starts, i + 1) - offset, 1)
    return count


cdef void spread_entries(
    Rows rows, Py_ssize_t first, Py_ssize_t count, double* out, Py_ssize_t row_step, Py_ssize_t column_step
) noexcept nogil:
    """Entries are taken a run at a time, whatever rows they are in. A loop for each row would be mispredicted."""
    cdef double[SPREAD_RUN] values
    cdef int[SPREAD_RUN] passed  # how many rows end just before each entry
    cdef Py_ssize_t i, j, row = first, entry = index_at(&rows.starts, first)
    cdef Py_ssize_t last = index_at(&rows.starts, first + count), d = rows.d
    cdef Strip starts = rows.starts, indices = rows.indices
    cdef Steps steps = Steps(1, 0, 0, 0, rows.values.stride, 1)
    if column_step == 1:
        for i in range(count):
            memset(out + i * row_step, 0, d * sizeof(double))
    else:
        for j in range(d):
            for i in range(count):
                out[i * row_step + j * column_step] = 0
    while entry < last:
        steps.items = min(SPREAD_RUN, last - entry)
        convert(&rows.values, rows.values.data + entry * rows.values.stride, &steps, values)
        memset(passed, 0, steps.items * sizeof(int))
        while index_at(&starts, row + 1) < entry + steps.items:
            row += 1
            passed[index_at(&starts, row) - entry] += 1
        for j in range(steps.items):
            out += passed[j] * row_step
            out[index_at(&indices, entry + j) * column_step] = values[j]
        entry += steps.items


cdef inline bint is_mapped(Rows rows) noexcept nogil:
    return rows.shift != NULL or rows.gain != NULL or rows.normalize


cdef void normalize_spread(Rows rows, Py_ssize_t row, double* values, Py_ssize_t step) noexcept nogil:
    """A sparse row must round alike however it is read, so its entries are brought together for this."""
    cdef Py_ssize_t i, start = index_at(&rows.starts, row), count = index_at(&rows.starts, row + 1) - start
    cdef Py_ssize_t column
    for i in range(count):
        column = index_at(&rows.indices, start + i)
        values[i * step], values[column * step] = values[column * step], values[i * step]
    normalize(values, count, step)
    for i in range(count - 1, -1, -1):
        column = index_at(&rows.indices, start + i)
        values[i * step], values[column * step] = values[column * step], values[i * step]


cdef void apply_mapping(Rows rows, Py_ssize_t row, double* values, Py_ssize_t step) noexcept nogil:
    cdef Py_ssize_t i
    if rows.shift:
        for i in range(rows.d):
            values[i * step] -= rows.shift[i]
    if rows.gain:
        for i in range(rows.d):
            values[i * step] *= rows.gain[i]
    if rows.normalize and rows.sparse:
        normalize_spread(rows, row, values, step)
    elif rows.normalize:
        normalize(values, rows.d, step)


cdef inline bint rows_are_contiguous(Rows rows) noexcept nogil:
    return not rows.sparse and rows.columns == NULL and (rows.values.stride == rows.values.size or rows.d == 1)


cdef inline Strip column_of(Rows rows, Py_ssize_t j) noexcept nogil:
    if rows.columns:
        return rows.columns[j]
    cdef Strip column = rows.values
    column.data, column.stride = column.data + j * column.stride, rows.row_stride
    return column


cdef inline bint is_column_major(Rows rows) noexcept nogil:
    return rows.columns != NULL or (not rows.sparse and llabs(rows.row_stride) < llabs(rows.values.stride))


cdef inline bint is_ready(const Strip* strip) noexcept nogil:
    return strip.kind == layout.FLOAT64 and strip.stride == 8 and not strip.irregular


cdef void load_transposed(
    Rows rows, Py_ssize_t first, Py_ssize_t count, double* out, Py_ssize_t out_step, bint from_columns
) noexcept nogil:
    """Read lines (columns or rows) along their length and write them across, a square at a time.

    The last square overlaps the one before it, both ways.
    """
    cdef double[DLANES][64] patch
    cdef const double* values[DLANES]
    cdef const char* source
    cdef vd[DLANES] square
    cdef Py_ssize_t lines = rows.d if from_columns else count, length = count if from_columns else rows.d
    cdef Py_ssize_t across, along, part, line, start, item, size, j
    cdef Strip strip = rows.values
    cdef Steps steps
    for across in range((lines + DLANES - 1) // DLANES):
        line = min(across * DLANES, lines - DLANES)
        for along in range((length + 63) // 64):
            start = min(64 * along, length - DLANES)
            size = min(64, length - start)
            if not (from_columns or is_ready(&strip)):
                steps = Steps(DLANES, rows.row_stride, 64, size, strip.stride, 1)
                convert(&strip, strip.data + (first + line) * rows.row_stride + start * strip.stride, &steps, patch[0])
            for j in range(DLANES):
                if from_columns:
                    strip = column_of(rows, min(line + j + DLANES, rows.d - 1))
                    for part in range(size * strip.size // 64 + 1):
                        prefetch(strip.data + (first + start) * strip.stride + 64 * part)
                    strip = column_of(rows, line + j)
                    source = strip.data + (first + start) * strip.stride
                else:
                    source = strip.data + (first + line + j) * rows.row_stride + start * strip.stride
                values[j] = <const double*>source if is_ready(&strip) else &patch[j][0]
                if from_columns and not is_ready(&strip):
                    steps = Steps(1, 0, 0, size, strip.stride, 1)
                    convert(&strip, source, &steps, patch[j])
            for part in range((size + DLANES - 1) // DLANES):
                item = min(part * DLANES, size - DLANES)
                for j in range(DLANES):
                    square[j] = load_d(values[j] + item)
                transpose(square)
                for j in range(DLANES):
                    store_d(out + (start + item + j) * out_step + line, square[j])


cdef void load_rows(
    Rows rows, Py_ssize_t first, Py_ssize_t count, double* out, Py_ssize_t row_step, Py_ssize_t column_step
) noexcept nogil:
    """Write element (first + i, j) to out[i · row_step + j · column_step]. Nothing else is touched."""
    cdef Py_ssize_t i
    cdef Steps steps
    cdef const Strip* column
    if rows.sparse:
        spread_entries(rows, first, count, out, row_step, column_step)
    elif column_step == 1 and min(count, rows.d) >= DLANES and is_column_major(rows):
        load_transposed(rows, first, count, out, row_step, True)
    elif row_step == 1 and min(count, rows.d) >= DLANES and not is_column_major(rows):
        load_transposed(rows, first, count, out, column_step, False)
    elif rows.columns:
        for i in range(rows.d):
            column = &rows.columns[i]
            steps = Steps(1, 0, 0, count, column.stride, row_step)
            convert(column, column.data + first * column.stride, &steps, out + i * column_step)
    else:
        if count == 1 or (column_step == 1 and rows.d >= DLANES and not is_column_major(rows)):
            steps = Steps(count, rows.row_stride, row_step, rows.d, rows.values.stride, column_step)
        else:
            steps = Steps(rows.d, rows.values.stride, column_step, count, rows.row_stride, row_step)
        convert(&rows.values, rows.values.data + first * rows.row_stride, &steps, out)
    if is_mapped(rows):
        for i in range(count):
            apply_mapping(rows, first + i, out + i * row_step, column_step)


cdef void load_column(Rows rows, Py_ssize_t j, Py_ssize_t first, Py_ssize_t count, double* out) noexcept nogil:
    """A stretch of one column of dense rows that are not brought to length 1."""
    cdef Strip column = column_of(rows, j)
    cdef Steps steps = Steps(1, 0, 0, count, column.stride, 1)
    cdef double shift = rows.shift[j] if rows.shift else 0, gain = rows.gain[j] if rows.gain else 1
    cdef Py_ssize_t i
    convert(&column, column.data + first * column.stride, &steps, out)
    for i in range(count if is_mapped(rows) else 0):
        out[i] = (out[i] - shift) * gain


cdef void load_listed(
    Rows rows, Py_ssize_t first, const int* listed, int count, double* out, Py_ssize_t row_step
) noexcept nogil:
    """Write row first + listed[i] to out + i · row_step."""
    cdef Py_ssize_t i, j
    cdef const char* source
    cdef bint plain = not (rows.sparse or rows.columns or rows.values.irregular)
    if plain and rows.values.kind == layout.FLOAT64 and rows.d < 8 and not is_mapped(rows):
        # Short rows would spend longer choosing a conversion than copying.
        for j in range(rows.d):
            source = rows.values.data + first * rows.row_stride + j * rows.values.stride
            for i in range(count):
                out[i * row_step + j] = (<const double*>(source + listed[i] * rows.row_stride))[0]
    else:
        for i in range(count):
            load_rows(rows, first + listed[i], 1, out + i * row_step, row_step, 1)


cdef inline void prefetch_row(Rows rows, Py_ssize_t row) noexcept nogil:
    """Start fetching a row that will be loaded out of sequence."""
    cdef Py_ssize_t line
    if not (rows.sparse or is_column_major(rows)) and 0 < rows.values.stride <= 32:
        for line in range(min((rows.d * rows.values.stride + 63) // 64 + 1, 16)):
            prefetch(rows.values.data + row * rows.row_stride + 64 * line)


include "failures.pxi"
