# Numbers of any stored type, stride and byte order, to float64.

ctypedef long double long_double

ctypedef fused Stored:
    double
    float
    long_double
    int8_t
    uint8_t
    int16_t
    uint16_t
    int32_t
    uint32_t
    int64_t
    uint64_t


cdef struct Steps:
    # A rectangle to copy. Source steps are in bytes, target steps in doubles.
    Py_ssize_t lines, source_line, target_line
    Py_ssize_t items, source_item, target_item


cdef inline void widen_line(const Stored* source, Py_ssize_t step, Py_ssize_t count, double* target) noexcept nogil:
    """The last vector overlaps the one before it, which spares short rows a scalar tail."""
    cdef Py_ssize_t v, last = count - DLANES
    for v in range((count - 1) // DLANES):
        store_d(target + v * DLANES, load_spaced(source + v * DLANES * step, step))
    store_d(target + last, load_spaced(source + last * step, step))


cdef void widen(const Stored* source, const Steps* shape, double* target) noexcept nogil:
    cdef Steps steps = shape[0]
    cdef Py_ssize_t _line, i, j, step = steps.source_item // <Py_ssize_t>sizeof(Stored)
    for _line in range(steps.lines):
        if steps.target_item == 1 and steps.items >= DLANES:
            if step == 1:
                widen_line(source, 1, steps.items, target)
            elif step == 2:
                widen_line(source, 2, steps.items, target)
            else:
                widen_line(source, step, steps.items, target)
        else:
            i = j = 0
            while j != steps.items * steps.target_item:
                target[j] = <double>source[i]
                i += step
                j += steps.target_item
        source = <const Stored*>(<const char*>source + steps.source_line)
        target += steps.target_line


cdef inline double half_to_double(uint16_t half) noexcept nogil:
    cdef uint32_t bits = <uint32_t>(half & 0x7fff) << 13
    cdef float value
    bits |= (<uint32_t>0x7f800000 if bits >= 0x0f800000 else 0) | <uint32_t>(half & 0x8000) << 16
    memcpy(&value, &bits, 4)
    return <double>value * 2.0 ** 112  # the difference between the two exponent biases


cdef void widen_coded(layout.Kind kind, const char* source, const Steps* steps, double* target) noexcept nogil:
    """float16, which C lacks, and bool, where any non-zero byte means 1."""
    cdef Py_ssize_t _line, i, step = steps.source_item, items = steps.items, spacing = steps.target_item
    for _line in range(steps.lines):
        if kind == layout.BOOL:
            for i in range(items):
                target[i * spacing] = source[i * step] != 0
        elif step == 2 and spacing == 1:
            for i in range(items):
                target[i] = half_to_double((<const uint16_t*>source)[i])
        else:
            for i in range(items):
                target[i * spacing] = half_to_double((<const uint16_t*>(source + i * step))[0])
        source += steps.source_line
        target += steps.target_line


cdef inline void gather_bytes(
    char* out, const char* items, Py_ssize_t count, Py_ssize_t step, Py_ssize_t size, bint swapped
) noexcept nogil:
    """With a constant `size`, each item becomes one move."""
    cdef Py_ssize_t i, byte
    for i in range(count):
        if swapped:
            for byte in range(size):
                out[i * size + byte] = items[i * step + size - 1 - byte]
        else:
            memcpy(out + i * size, items + i * step, size)


cdef void widen_irregular(const Strip* strip, const char* source, const Steps* steps, double* out) noexcept nogil:
    """Unaligned or byte-swapped values go through an aligned buffer in this machine's order."""
    cdef long_double[64] buffer
    cdef Strip regular = strip[0]
    cdef Steps piece = Steps(1, 0, 0, 0, strip.size, steps.target_item)
    cdef Py_ssize_t line, part, size = strip.size
    cdef const char* item
    regular.irregular = False
    for line in range(steps.lines):
        for part in range((steps.items + 63) // 64):
            piece.items = min(64, steps.items - 64 * part)
            item = source + line * steps.source_line + 64 * part * steps.source_item
            if steps.source_item == size and not strip.swapped:
                memcpy(buffer, item, piece.items * size)
            elif size == 4:
                gather_bytes(<char*>buffer, item, piece.items, steps.source_item, 4, strip.swapped)
            elif size == 8:
                gather_bytes(<char*>buffer, item, piece.items, steps.source_item, 8, strip.swapped)
            else:
                gather_bytes(<char*>buffer, item, piece.items, steps.source_item, size, strip.swapped)
            convert(&regular, <char*>buffer, &piece, out + line * steps.target_line + 64 * part * steps.target_item)


cdef void convert(const Strip* strip, const char* source, const Steps* steps, double* target) noexcept nogil:
    cdef layout.Kind kind = strip.kind
    if strip.irregular:
        widen_irregular(strip, source, steps, target)
    elif kind == layout.FLOAT32:
        widen(<const float*>source, steps, target)
    elif kind == layout.FLOAT64:
        widen(<const double*>source, steps, target)
    elif kind == layout.UINT8:
        widen(<const uint8_t*>source, steps, target)
    elif kind == layout.INT8:
        widen(<const int8_t*>source, steps, target)
    elif kind == layout.INT16:
        widen(<const int16_t*>source, steps, target)
    elif kind == layout.UINT16:
        widen(<const uint16_t*>source, steps, target)
    elif kind == layout.INT32:
        widen(<const int32_t*>source, steps, target)
    elif kind == layout.UINT32:
        widen(<const uint32_t*>source, steps, target)
    elif kind == layout.INT64:
        widen(<const int64_t*>source, steps, target)
    elif kind == layout.UINT64:
        widen(<const uint64_t*>source, steps, target)
    elif kind == layout.LONG_DOUBLE:
        widen(<const long_double*>source, steps, target)
    else:
        widen_coded(kind, source, steps, target)
