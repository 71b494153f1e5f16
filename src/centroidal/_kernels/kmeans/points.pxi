# The rows of one job, cut into blocks, and the interface to the ways of finding nearest centres.

cdef enum:
    ALL_LANES = (1 << LANES) - 1
    TILE = 32  # rows
    LONGEST_BLOCK = 2048
    BATCH_ENTRIES = 512
    TRIALS = 16  # candidate centres that seeding scores in one pass

# Of the 256 MB that a call may use beyond the input's size, what the caches may take.
cdef Py_ssize_t SPARE_BYTES = 176 << 20

ctypedef pair[double, int] Keyed  # an index with a number to sort it by

cdef int[LONGEST_BLOCK + LANES] ALL_ROWS = list(range(LONGEST_BLOCK + LANES))


cdef struct Cursor:
    # Walks listed rows of a block. They are loaded in batches, so that cache misses overlap.
    Point point
    double* buffer
    Py_ssize_t* columns  # or NULL; of the entries in the buffer
    const int* listed
    Py_ssize_t first, first_entry
    int count, batch_start, batch_stop


cdef struct Moves:
    # The rows of a block whose label changed, and their old labels (-1 for none).
    int* rows
    int* previous
    int count


cdef struct Ranking:
    # For each row: about how far its own centre is and the next nearest, squared, and which that is.
    double* near
    double* far
    int* rival


cdef struct Trial:
    # Seeding's question to one block: how much would each candidate centre lower the cost?
    const double* near  # each row's squared distance to its owner, padded with zeros
    const int* owner
    const double* safe  # for each owner: rows at most this far from it cannot be closer to a candidate
    double* gains  # out: one for each candidate
    uint32_t* closer  # out: bit r % 32 of word [r // 32][candidate] is set if row r may be closer to it


cdef class Points:
    """Rows, with whatever has been prepared from them. Restarts and sweeps share one."""

    cdef readonly Rows rows  # in working order
    cdef Team team
    cdef Arena arena
    cdef Py_ssize_t n, d, width, block, blocks
    cdef Py_ssize_t spare  # bytes still free for caches
    cdef bint sparse  # read as entries, not as dense rows
    cdef bint tiled  # rows have no weights, and neighbours mostly share a label
    cdef int batch
    cdef int* order  # or NULL. Working row i is input row i - i % segment + order[i].
    cdef Py_ssize_t segment

    cdef int describe(self, Rows rows, Team team, Py_ssize_t block, bint sparse) except -1:
        self.rows, self.team, self.arena, self.sparse = rows, team, Arena(), sparse
        self.n, self.d, self.width = rows.n, rows.d, padded_width(rows.d)
        self.block, self.blocks = block, (rows.n + block - 1) // block
        self.batch = max(1, min(32, 1024 // self.width))
        if is_column_major(rows) and self.width < 8192:
            self.batch = 64 if self.width < 1024 else 32  # several cache lines of each column
        self.spare = SPARE_BYTES + rows.nbytes - (0 if sparse else 800 * self.d)  # less the tiles' scratch
        return 0

    cdef bint afford(self, double size) noexcept:
        if size > self.spare:
            return False
        self.spare -= <Py_ssize_t>size
        return True

    cdef Finder finder(self, Centers centers, int threads, bint repeated):
        """A finder for one set of centres. One that is `repeated` keeps bounds between passes."""
        raise NotImplementedError

    cdef double add_tile(self, Py_ssize_t first, const double* center, double* sums) noexcept nogil:
        """If `tiled`: add TILE rows to some sums, and return their squared distances to a centre."""
        return 0

    cdef int prepare_all(self) except -1:
        """Fill any cache that passes would fill as they go, so that finders can run side by side."""
        return 0

    cdef int useful_threads(self, Py_ssize_t k, int threads) noexcept:
        """Work is shared out by blocks of rows, and by centres if those are large."""
        return <int>min(threads, max(self.blocks, k * self.d >> 14))

    cdef inline int rows_in(self, Py_ssize_t block) noexcept nogil:
        return <int>min(self.block, self.n - block * self.block)

    cdef inline Py_ssize_t origin(self, Py_ssize_t row) noexcept nogil:
        return row - row % self.segment + self.order[row] if self.order else row

    cdef void unsort(self, const int* labels, int* out) noexcept nogil:
        """Copy labels from working order into the input's."""
        cdef Py_ssize_t first = 0, row
        if self.order == NULL:
            memcpy(out, labels, self.n * sizeof(int))
            return
        while first < self.n:
            for row in range(first, min(first + self.segment, self.n)):
                out[first + self.order[row]] = labels[row]
            first += self.segment

    cdef Cursor* cursors(self, Arena arena, int count) except NULL:
        """A cursor for each worker, CURSOR_STEP apart to keep them on separate cache lines."""
        cdef Cursor* cursors = <Cursor*>arena.zeros(count * CURSOR_STEP, sizeof(Cursor))
        cdef Cursor* cursor
        cdef Py_ssize_t entries = max(self.rows.longest, BATCH_ENTRIES) + LANES  # read a vector at a time
        cdef int worker
        for worker in range(count):
            cursor = cursors + worker * CURSOR_STEP
            if self.sparse:
                cursor.buffer = <double*>arena.empty(entries, sizeof(double))
                cursor.columns = <Py_ssize_t*>arena.empty(entries, sizeof(Py_ssize_t))
            else:
                cursor.buffer = <double*>arena.zeros(self.batch * self.width, sizeof(double))
                cursor.point.count = self.width
        return cursors

    cdef void load_sparse_batch(self, Cursor* cursor, int start) noexcept nogil:
        """As many listed rows as follow each other and fit."""
        cdef Py_ssize_t row = cursor.first + cursor.listed[start]
        cdef int count = 1
        cursor.first_entry = index_at(&self.rows.starts, row)
        while (
            start + count < cursor.count and cursor.listed[start + count] == cursor.listed[start] + count
            and index_at(&self.rows.starts, row + count + 1) - cursor.first_entry <= BATCH_ENTRIES
        ):
            count += 1
        cursor.batch_stop = start + count
        load_entries(self.rows, row, cursor.columns, cursor.buffer, count)

    cdef void load_batch(self, Cursor* cursor, int start) noexcept nogil:
        cdef const int* listed = cursor.listed
        cdef int i, stop = min(start + self.batch, cursor.count)
        cursor.batch_start, cursor.batch_stop = start, stop
        if listed[cursor.count - 1] - listed[0] >= cursor.count:
            for i in range(stop + 1 if start else 0, min(stop + 1 + self.batch, cursor.count)):
                prefetch_row(self.rows, cursor.first + listed[i])
        if listed[stop - 1] - listed[start] == stop - 1 - start:
            load_rows(self.rows, cursor.first + listed[start], stop - start, cursor.buffer, self.width, 1)
        else:
            load_listed(self.rows, cursor.first, listed + start, stop - start, cursor.buffer, self.width)

    cdef inline const Point* point(self, Cursor* cursor, int i) noexcept nogil:
        """The i-th listed row. Ask in rising order."""
        cdef Py_ssize_t row, start
        if not self.sparse:
            if i >= cursor.batch_stop:
                self.load_batch(cursor, i)
            cursor.point.values = cursor.buffer + (i - cursor.batch_start) * self.width
            return &cursor.point
        if i >= cursor.batch_stop:
            self.load_sparse_batch(cursor, i)
        row = cursor.first + cursor.listed[i]
        start = index_at(&self.rows.starts, row)
        cursor.point = Point(
            cursor.buffer + (start - cursor.first_entry), cursor.columns + (start - cursor.first_entry),
            index_at(&self.rows.starts, row + 1) - start,
        )
        return &cursor.point

    cdef inline const Point* single(self, Cursor* cursor, Py_ssize_t row) noexcept nogil:
        return self.point(walk(cursor, row, ALL_ROWS, 1), 0)

    cdef inline void copy_row(self, Py_ssize_t row, double* vector) noexcept nogil:
        load_rows(self.rows, row, 1, vector, self.width, 1)


cdef enum:
    CURSOR_STEP = 2


cdef inline Cursor* walk(Cursor* cursor, Py_ssize_t first, const int* listed, int count) noexcept nogil:
    """Point a cursor at rows first + listed[i], which must rise."""
    cursor.first, cursor.listed, cursor.count, cursor.batch_stop = first, listed, count, 0
    return cursor


cdef inline void record_moves(Moves* moves, int* labels, int first, const int* found, int count) noexcept nogil:
    """Give `count` rows of a block, from `first` on, the labels found. Lists those that changed."""
    cdef int v, i, start
    if moves == NULL:
        memcpy(labels + first, found, count * sizeof(int))
        return
    cdef int* rows = moves.rows
    cdef int listed = moves.count
    start = listed
    for v in range(count // LANES):
        listed += list_bits(
            rows + listed, differ(load_i(found + v * LANES), load_i(labels + first + v * LANES)), first + v * LANES
        )
    for i in range(count - count % LANES, count):
        rows[listed] = first + i
        listed += found[i] != labels[first + i]
    for i in range(start, listed):
        moves.previous[i], labels[rows[i]] = labels[rows[i]], found[rows[i] - first]
    moves.count = listed


cdef class Finder:
    """Finds the nearest of a set of centres for blocks of rows. Pointers are to the block's first row."""

    cdef Centers centers
    cdef Arena arena
    cdef int threads

    cdef void restart(self) noexcept nogil:
        """The centres are about to be replaced wholesale."""

    cdef void sync(self) noexcept nogil:
        """Take note of the centres' drift. Every block must then be relabelled before the next call."""

    cdef void renumber(self, const int* new_index) noexcept nogil:
        """The centres and the labels have been permuted."""

    cdef void forget(self, Py_ssize_t row, int previous) noexcept nogil:
        """A row has been relabelled behind the finder's back."""

    cdef void relabel(self, Py_ssize_t block, int* labels, Moves* moves, int worker) noexcept nogil:
        """Give each row its exact label. `moves` may be NULL."""

    cdef void rank(self, Py_ssize_t block, const int* labels, Ranking ranking, int worker) noexcept nogil:
        """Find each row's two nearest centres, roughly. The labels must be up to date."""

    cdef void try_block(self, Py_ssize_t block, Trial trial, int worker) noexcept nogil:
        """With the centres as candidates, write their gains and set their bits, which start at zero."""
