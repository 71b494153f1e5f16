# Sorts rows of few columns along a Z curve, so that neighbours in memory are neighbours in space.
# Each level is a counting sort on a grid over the rows' own bounding box, and crowded cells are sorted
# again. Outliers and skew therefore cost a level, not the order.

cdef enum:
    GRID_BITS = 12
    DEEPEST_LEVEL = 5


cdef struct Sorter:
    double* columns  # element (row, j) is at columns[j · stride + row]
    Py_ssize_t stride
    int d
    int crowded  # a cell with more rows than this is sorted again
    int* order
    int* cells  # scratch, as are the next two
    int* sources
    double* spare


cdef inline void span(const double* values, Py_ssize_t count, double* low, double* high) noexcept nogil:
    """The least and greatest of at least DLANES values."""
    cdef vd lows = load_d(values + count - DLANES), highs = lows
    cdef Py_ssize_t i
    for i in range(count // DLANES):
        lows, highs = min_d(lows, load_d(values + i * DLANES)), max_d(highs, load_d(values + i * DLANES))
    low[0], high[0] = least(lows), greatest(highs)


cdef int grid_cells(const Sorter* sorter, int start, int count, int* curve) noexcept nogil:
    """Put each row in a cell, and list the cells along the curve. Returns how many there are."""
    cdef double[NARROW] low, extent, side
    cdef int[NARROW] bits, offset
    cdef int[GRID_BITS] axes
    cdef int i, j, widest, levels = 0, used = 0, last
    cdef int* cells = sorter.cells
    cdef const double* column
    cdef double density, origin
    for j in range(sorter.d):
        span(sorter.columns + j * sorter.stride + start, count, &low[j], &extent[j])
        extent[j] -= low[j]
        side[j], bits[j] = extent[j], 0
    # Halving the longest side each time keeps the cells near square.
    while levels < GRID_BITS and 6 << levels < count:
        widest = 0
        for j in range(sorter.d):
            if side[j] > side[widest]:
                widest = j
        if side[widest] < 1e-290:
            break
        side[widest] /= 2
        bits[widest] += 1
        axes[levels] = widest
        levels += 1

    memset(cells, 0, count * sizeof(int))
    for j in range(sorter.d):
        offset[j] = used
        if bits[j]:
            column, origin = sorter.columns + j * sorter.stride + start, low[j]
            density, last = 1 / side[j], (1 << bits[j]) - 1
            for i in range(count):
                cells[i] |= min(<int>((column[i] - origin) * density), last) << used
        used += bits[j]
    curve[0] = 0
    for j in range(levels):
        widest = axes[levels - 1 - j]
        for i in range(1 << j):
            curve[(1 << j) + i] = curve[i] | 1 << offset[widest]
        offset[widest] += 1
    return 1 << levels


cdef void sort_rows(const Sorter* sorter, int start, int count, int level) noexcept nogil:
    cdef int[1 << GRID_BITS] curve, ends
    cdef int i, j, size, filled = 0
    cdef int* cells = sorter.cells
    cdef int* sources = sorter.sources
    cdef double* column
    cdef double* spare = sorter.spare
    cdef int cell_count = grid_cells(sorter, start, count, curve)
    if cell_count == 1:
        return
    memset(ends, 0, cell_count * sizeof(int))
    for i in range(count):
        ends[cells[i]] += 1
    for i in range(cell_count):
        size = ends[curve[i]]
        ends[curve[i]] = filled
        filled += size
    for i in range(count):
        sources[ends[cells[i]]] = i
        ends[cells[i]] += 1

    for j in range(sorter.d):
        column = sorter.columns + j * sorter.stride + start
        memcpy(spare, column, count * sizeof(double))
        for i in range(count):
            column[i] = spare[sources[i]]
    memcpy(cells, sorter.order + start, count * sizeof(int))
    for i in range(count):
        sorter.order[start + i] = cells[sources[i]]

    filled = 0
    for i in range(cell_count if level < DEEPEST_LEVEL else 0):
        if ends[curve[i]] - filled > sorter.crowded:
            sort_rows(sorter, start + filled, ends[curve[i]] - filled, level + 1)
        filled = ends[curve[i]]
