# Rows in float32 tiles, a row to a lane. A tile holds LANE_ROWS values of each column in turn.

cdef enum:
    LANE_ROWS = 2 * LANES
    LONGEST_LANE_BLOCK = 512
    WIDEST_LANES = 4096  # keeps a block's tiles small


cdef struct Stretch:
    const char* start
    Py_ssize_t size


cdef inline void turn_rows(
    Frame frame, const char* rows, Py_ssize_t row_stride, int count, Py_ssize_t d, layout.Kind kind, float* lanes
) noexcept nogil:
    """Put up to LANES rows into the frame, and write them across. The last one repeats."""
    cdef vf[LANES] square
    cdef Py_ssize_t v, i
    for v in range((d + LANES - 1) // LANES):
        for i in range(LANES):
            square[i] = framed(frame, rows + min(i, count - 1) * row_stride, v * LANES, d, kind)
        transpose_f(square)
        for i in range(LANES):
            store_f(lanes + (v * LANES + i) * LANE_ROWS, square[i])


cdef inline void spread_column(
    Frame frame, Py_ssize_t j, const char* values, int count, layout.Kind kind, float* lanes, Py_ssize_t tile_size
) noexcept nogil:
    """Put a stretch of column j into the frame, and write it to one tile after another."""
    cdef double[LANES] shift
    cdef float[LANES] single_shift
    cdef Py_ssize_t tile, half, row, size = 8 if kind == layout.FLOAT64 else 4 if kind == layout.FLOAT32 else 1
    store_d(shift, splat_d(frame.shift[j]))
    store_d(shift + DLANES, splat_d(frame.shift[j]))
    store_f(single_shift, splat_f(0 if kind == layout.FLOAT64 else frame.single_shift[j]))
    frame.shift, frame.single_shift = shift, single_shift
    for tile in range((count + LANE_ROWS - 1) // LANE_ROWS):
        for half in range(2):
            row = min(tile * LANE_ROWS + half * LANES, count)
            store_f(lanes + tile * tile_size + half * LANES, framed(frame, values + row * size, 0, count - row, kind))


@cython.final
cdef class LanePoints(Points):
    cdef Frame frame
    cdef Py_ssize_t tile_size  # with room for one more column
    cdef bint by_column  # the tiles of a block are filled together, and otherwise one by one

    def __init__(self, Rows rows, Team team):
        cdef Py_ssize_t block = round_up(min((1 << 16) // rows.d, rows.n // 8 + 1), 64)
        self.describe(rows, team, min(LONGEST_LANE_BLOCK, block), False)
        self.by_column = (is_column_major(rows) or rows.d <= 2) and not (rows.sparse or rows.normalize)
        self.tile_size = (round_up(rows.d, LANES) + 1) * LANE_ROWS
        self.frame = find_frame(self, <int>min(self.n, max(3, min(SAMPLE, self.n // 128))), 0)

    cdef Finder finder(self, Centers centers, int threads, bint repeated):
        return LaneFinder(self, centers, threads)

    cdef void fill_block(self, Py_ssize_t first, int count, float* tiles) noexcept nogil:
        cdef double[LONGEST_LANE_BLOCK] loaded
        cdef Py_ssize_t j, line
        cdef Strip column
        cdef const char* values
        for j in range(self.d):
            column = column_of(self.rows, min(j + 2, self.d - 1))
            for line in range(count * column.size // 64 + 1 if column.stride == column.size else 0):
                prefetch(column.data + first * column.stride + 64 * line)
            column = column_of(self.rows, j)
            values = column.data + first * column.stride
            if not lies_ready(self.rows, self.frame, &column):
                load_column(self.rows, j, first, count, loaded)
                values, column.kind = <char*>loaded, layout.FLOAT64
            if column.kind == layout.UINT8:
                spread_column(self.frame, j, values, count, layout.UINT8, tiles + j * LANE_ROWS, self.tile_size)
            elif column.kind == layout.FLOAT32:
                spread_column(self.frame, j, values, count, layout.FLOAT32, tiles + j * LANE_ROWS, self.tile_size)
            else:
                spread_column(self.frame, j, values, count, layout.FLOAT64, tiles + j * LANE_ROWS, self.tile_size)

    cdef void fill_tile(self, Py_ssize_t first, int count, float* tile, double* buffer) noexcept nogil:
        """`buffer` has room for LANES rows."""
        cdef bint ready = self.rows.columns == NULL and lies_ready(self.rows, self.frame, &self.rows.values)
        cdef layout.Kind kind = self.rows.values.kind if ready else layout.FLOAT64
        cdef Py_ssize_t stride = self.rows.row_stride if ready else 8 * self.d
        cdef const char* rows
        cdef int half, start, size
        for half in range(2):
            start = min(half * LANES, count - 1)
            size = min(LANES, count - start)
            rows = self.rows.values.data + (first + start) * stride if ready else <char*>buffer
            if not ready:
                load_rows(self.rows, first + start, size, buffer, self.d, 1)
            if kind == layout.UINT8:
                turn_rows(self.frame, rows, stride, size, self.d, layout.UINT8, tile + half * LANES)
            elif kind == layout.FLOAT32:
                turn_rows(self.frame, rows, stride, size, self.d, layout.FLOAT32, tile + half * LANES)
            else:
                turn_rows(self.frame, rows, stride, size, self.d, layout.FLOAT64, tile + half * LANES)

    cdef inline Stretch upcoming(self, Py_ssize_t first) noexcept nogil:
        """What to fetch from memory while a tile is searched: nothing, unless the rows lie close together."""
        cdef Py_ssize_t stride = self.rows.row_stride, size = LANE_ROWS * stride
        if self.by_column or self.rows.sparse or self.rows.columns or not 0 < stride <= 16 * self.d:
            return Stretch(<char*>self.frame.shift, 0)
        return Stretch(self.rows.values.data + first * stride + max(size, 4096), size)
