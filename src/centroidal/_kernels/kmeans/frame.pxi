# Before vectors lose precision they are shifted, and multiplied by a power of two that brings them near 1.
#
# Float32 cannot overflow on coordinates within ±FARTHEST, and UNDERFLOW covers all that it loses near zero.
# Since the factor is at most 2⁴⁰⁰, that also dwarfs float64's own underflow.

cdef float FARTHEST = 1e14
cdef float UNDERFLOW = 1e-29
cdef float NO_CENTER = 1e37  # the score of an unused slot
cdef double ROUNDING = 2.0 ** -23

cdef enum:
    SAMPLE = 32  # rows that fix the shift and the unit


cdef struct Frame:
    double* shift  # padded with zeros to whole vectors
    float* single_shift  # the same, if rows can be shifted in float32; otherwise NULL
    double unit
    float typical  # |x|² of an ordinary row


cdef double unit_for(const double* lengths2, int count) noexcept nogil:
    """The power of two that brings the geometric mean of the non-zero lengths near 1.

    The floor takes any value beyond LARGEST_VALUE past FARTHEST, where it is noticed.
    """
    cdef int i, exponent, exponents = 0, used = 0
    for i in range(count):
        if 0 < lengths2[i] < INFINITY:
            frexp(lengths2[i], &exponent)
            exponents += exponent
            used += 1
    return ldexp(1, max(-414, min(400, -exponents // (2 * max(used, 1)))))


cdef Frame find_frame(Points points, int count, int more) except *:
    """The shift is a trimmed mean of `count` rows, or of `more`. The nearer the centres, the fewer the doubts."""
    cdef Py_ssize_t width = points.width, padded = round_up(width, LANES)
    cdef int i, _round, kept = count
    cdef Arena scratch = Arena()
    cdef double* sample = <double*>scratch.zeros(count + 1, width * sizeof(double))
    cdef double* shift = <double*>points.arena.zeros(padded, sizeof(double) + sizeof(float))
    cdef double[SAMPLE] lengths2
    cdef Keyed[SAMPLE] by_distance
    for i in range(count):
        points.copy_row((2 * i + 1) * points.n // (2 * count), sample + i * width)
        by_distance[i].second = i
    if not all_usable(sample, count * width):
        points.team.fail(BAD_VALUE)
        finish(points.team, points.rows)
    for _round in range(2):
        memset(shift, 0, width * sizeof(double))
        for i in range(kept):
            add_scaled(shift, sample + by_distance[i].second * width, 1.0 / kept, width)
        for i in range(count):
            lengths2[i] = squares_between(sample + i * width, shift, 1, width)
            by_distance[i].first, by_distance[i].second = lengths2[i], i
        sort(&by_distance[0], &by_distance[0] + count)
        kept = (2 * count + 2) // 3
    cdef double unit = unit_for(lengths2, count), median = by_distance[count // 2].first

    if more > count:
        memset(sample, 0, width * sizeof(double))
        kept = 0
        for i in range(more):
            prefetch_row(points.rows, min(i + 2, more - 1) * points.n // more)
            points.copy_row(i * points.n // more, sample + width)
            if squares_between(sample + width, shift, 1, width) <= 3 * median:
                add_scaled(sample, sample + width, 1, width)
                kept += 1
        for i in range(width if kept > count else 0):
            shift[i] = sample[i] / kept

    cdef Frame frame = Frame(shift, NULL, unit, <float>min(max(median * unit * unit, 1e-20), 1e20))
    if fits_float32(points.rows) and 1e-30 < unit < 1e30:
        frame.single_shift = <float*>(shift + padded)
        for i in range(width):
            frame.single_shift[i] = <float>shift[i]
            shift[i] = frame.single_shift[i]
    return frame


cdef inline vf framed(Frame frame, const void* vector, Py_ssize_t j, Py_ssize_t d, layout.Kind kind) noexcept nogil:
    """LANES coordinates of a vector that lies ready, from the j-th on, in the frame. Those past d are zero."""
    cdef const float* floats = <const float*>vector + j
    cdef const double* doubles = <const double*>vector + j
    cdef vd low, high, unit = splat_d(frame.unit)
    cdef vf value
    if kind != layout.FLOAT64:
        if kind == layout.UINT8:
            value = first_bytes(<const uint8_t*>vector + j, d - j)
        else:
            value = load_f(floats) if j + LANES <= d else first_f(floats, d - j)
        return (value - load_f(frame.single_shift + j)) * splat_f(<float>frame.unit)
    if j + LANES <= d:
        low, high = load_d(doubles), load_d(doubles + DLANES)
    else:
        low, high = first_d(doubles, d - j), first_d(doubles + DLANES, d - j - DLANES)
    return narrow((low - load_d(frame.shift + j)) * unit, (high - load_d(frame.shift + j + DLANES)) * unit)


cdef inline bint lies_ready(Rows rows, Frame frame, const Strip* strip) noexcept nogil:
    """Whether a row or a column can go into the frame as it lies, without the loader."""
    if rows.sparse or is_mapped(rows) or strip.irregular or strip.stride != strip.size:
        return False
    return strip.kind == layout.FLOAT64 or (strip.kind in (layout.FLOAT32, layout.UINT8) and frame.single_shift != NULL)
