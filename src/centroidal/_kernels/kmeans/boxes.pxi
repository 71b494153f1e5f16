# Rows of few columns, stored column by column under a two-level tree of bounding boxes.
# A block has FAN nodes, a node has FAN tiles, and a tile has TILE rows. Beyond NARROW columns a box rules
# out too little, so there are none, and a block is a single node.

cdef enum:
    FAN = 8
    NODE = FAN * TILE
    BOX_BLOCK = FAN * NODE
    BOXES = FAN * FAN + FAN  # of one block: its tiles, then its nodes
    WIDEST_PLAIN = 32


cdef struct BoxedBlock:
    double* columns  # element (row, j) is at columns[j · stride + row]; the last row repeats to fill a tile
    Py_ssize_t stride
    double* boxes  # for each column the midpoints of all boxes, then their half widths


cdef void fit_boxes(BoxedBlock block, Py_ssize_t d, int count) noexcept nogil:
    cdef double[BOXES] low, high
    cdef int box, tiles = (count + TILE - 1) // TILE
    cdef Py_ssize_t j
    cdef double* middles
    cdef double unused
    for j in range(d if d <= NARROW else 0):
        for box in range(FAN * FAN):
            if box < tiles:
                span(block.columns + j * block.stride + box * TILE, TILE, &low[box], &high[box])
            else:
                low[box], high[box] = low[box - 1], high[box - 1]
        for box in range(FAN):
            span(low + box * FAN, FAN, &low[FAN * FAN + box], &unused)
            span(high + box * FAN, FAN, &unused, &high[FAN * FAN + box])
        middles = block.boxes + 2 * j * BOXES
        for box in range(BOXES):
            middles[box] = (low[box] + high[box]) / 2
            middles[BOXES + box] = max(high[box] - middles[box], middles[box] - low[box])


cdef bint load_columns(Rows rows, Py_ssize_t first, int count, double* columns, Py_ssize_t stride) noexcept nogil:
    """Load rows column by column. Returns whether all values are usable."""
    cdef Py_ssize_t j, piece
    cdef bint usable = True
    for piece in range((count + NODE - 1) // NODE):
        load_rows(rows, first + piece * NODE, min(NODE, count - piece * NODE), columns + piece * NODE, 1, stride)
    for j in range(rows.d):
        usable &= all_usable(columns + j * stride, count)
    return usable


cdef void fill_last_tile(double* columns, Py_ssize_t stride, Py_ssize_t d, Py_ssize_t count) noexcept nogil:
    cdef Py_ssize_t i, j
    for j in range(d):
        for i in range(count, round_up(count, TILE)):
            columns[j * stride + i] = columns[j * stride + count - 1]


cdef void build_segment(void* points, Py_ssize_t segment, int worker) noexcept nogil:
    (<BoxedPoints>points).build(segment, worker)


@cython.final
cdef class BoxedPoints(Points):
    """Keeps a float64 copy if asked to and memory allows; otherwise each pass loads its blocks afresh.

    With `sorted_rows`, the copy is sorted in independent segments of about that many rows.
    """

    cdef Rows source
    cdef double* columns
    cdef double* boxes
    cdef double* weights
    cdef Py_ssize_t stride, box_values  # the latter for each block
    cdef Sorter* sorters

    def __init__(self, Rows rows, Team team, bint keep, Py_ssize_t sorted_rows, int crowded):
        self.describe(rows, team, BOX_BLOCK if rows.d <= NARROW else NODE, False)
        self.box_values = 2 * BOXES * rows.d if rows.d <= NARROW else 0
        # Boxes need no bounds, which frees part of each row's allowance. The input's own size is left out:
        # order steers the sampling, and a memory map must give the result of the same rows in memory.
        self.spare += (16 if rows.weights == NULL else 8) * self.n - rows.nbytes
        if not keep or not self.afford(self.n * (8.5 * self.d + 4 + 8 * (rows.weights != NULL))):
            return
        self.source, self.segment = rows, BOX_BLOCK
        self.stride = round_up(self.n, TILE) + 8  # the extra line keeps columns out of each other's cache sets
        copy = np.empty(self.d * self.stride + 8)
        cdef Py_ssize_t skipped = -<uintptr_t>address(copy) % 64 // 8
        self.columns = <double*>address(copy) + skipped
        self.boxes = <double*>self.arena.empty(self.blocks, self.box_values * sizeof(double))
        self.rows = copy_of(rows, np.ndarray((self.n, self.d), "d", copy, 8 * skipped, (8, 8 * self.stride)))
        cdef Arena scratch = Arena()
        if sorted_rows and self.d <= NARROW and self.n > 2 * TILE:
            self.plan_sort(sorted_rows, crowded, scratch)
        with nogil:
            team.run(build_segment, <void*>self, (self.n + self.segment - 1) // self.segment, self.sorting_threads())
        finish(team, rows)

    cdef int sorting_threads(self) noexcept nogil:
        # Each needs 16 bytes of scratch for every row of a segment.
        return <int>min(self.team.threads, (self.n + self.segment - 1) // self.segment, (1 << 22) // self.segment)

    cdef int plan_sort(self, Py_ssize_t sorted_rows, int crowded, Arena scratch) except -1:
        cdef Py_ssize_t segments = (self.n - 1) // min(sorted_rows, 1 << 20) + 1
        cdef int worker
        if self.n > 8 * BOX_BLOCK:
            segments = round_up(segments, 2)
        self.segment = round_up((self.n + segments - 1) // segments, BOX_BLOCK)
        self.order = <int*>self.arena.empty(self.n, sizeof(int))
        self.sorters = <Sorter*>scratch.empty(self.sorting_threads(), sizeof(Sorter))
        for worker in range(self.sorting_threads()):
            self.sorters[worker] = Sorter(
                NULL, self.stride, self.d, crowded, NULL,
                <int*>scratch.empty(self.segment, sizeof(int)),
                <int*>scratch.empty(self.segment, sizeof(int)),
                <double*>scratch.empty(self.segment, sizeof(double)),
            )
        if self.source.weights:
            self.rows.weight_array = np.empty(self.n)
            self.rows.weights = self.weights = <double*>address(self.rows.weight_array)
        self.tiled = self.weights == NULL
        return 0

    cdef void build(self, Py_ssize_t segment, int worker) noexcept nogil:
        cdef Py_ssize_t block, first = segment * self.segment
        cdef int i, count = <int>min(self.segment, self.n - first)
        cdef Sorter* sorter
        if not load_columns(self.source, first, count, self.columns + first, self.stride):
            self.team.fail(BAD_VALUE)
            return
        if self.order:
            sorter = &self.sorters[worker]
            sorter.columns, sorter.order = self.columns + first, self.order + first
            for i in range(count):
                self.order[first + i] = i
            if count > TILE:
                sort_rows(sorter, 0, count, 0)
            for i in range(count if self.weights else 0):
                self.weights[first + i] = self.source.weights[first + sorter.order[i]]
        fill_last_tile(self.columns + first, self.stride, self.d, count)
        for block in range(first // self.block, (first + count - 1) // self.block + 1):
            fit_boxes(self.kept_block(block), self.d, self.rows_in(block))

    cdef inline BoxedBlock kept_block(self, Py_ssize_t block) noexcept nogil:
        return BoxedBlock(self.columns + block * self.block, self.stride, self.boxes + block * self.box_values)

    cdef BoxedBlock fetch(self, Py_ssize_t block, BoxedBlock scratch) noexcept nogil:
        if self.columns:
            return self.kept_block(block)
        cdef int count = self.rows_in(block)
        if not load_columns(self.rows, block * self.block, count, scratch.columns, scratch.stride):
            self.team.fail(BAD_VALUE)
            memset(scratch.columns, 0, self.d * scratch.stride * sizeof(double))
        fill_last_tile(scratch.columns, scratch.stride, self.d, count)
        fit_boxes(scratch, self.d, count)
        return scratch

    cdef double add_tile(self, Py_ssize_t first, const double* center, double* sums) noexcept nogil:
        cdef vd value, column, gap, squares = splat_d(0)
        cdef Py_ssize_t j, v
        for j in range(self.d):
            column = splat_d(0)
            for v in range(TILE // DLANES):
                value = load_d(self.columns + j * self.stride + first + v * DLANES)
                gap = value - splat_d(center[j])
                column, squares = column + value, fma_d(gap, gap, squares)
            sums[j] += total(column)
        return total(squares)

    cdef Finder finder(self, Centers centers, int threads, bint repeated):
        return BoxFinder(self, centers, threads)
