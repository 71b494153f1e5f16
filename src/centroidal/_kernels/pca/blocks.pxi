# Scores of a block of rows: the first stage of every product with a thin matrix M.
#
# A mapping (shift, offset, gain) stands for (x - shift - offset) · gain, and any part of it may be None.
# Only the shift is applied to the rows. The rest is folded into M and a constant row, `base`.

cdef enum:
    GROUP = 4  # vectors of scores that one walk along a sparse row carries


cdef struct Product:
    void* rows
    void* team
    const double* shift  # sparse: NULL, or as for `shifted_entries`
    const char* matrix  # dense: strips of d vectors. Sparse: d rows of `step` doubles.
    const double* vectors  # sparse, in place of `matrix`: the columns of M, end to end. Or NULL.
    const double* offset  # or NULL
    const double* gain  # or NULL
    const double* stretch  # a factor for each column of M, padded. Or NULL.
    double* base
    Py_ssize_t width, step  # columns of M, and of the padded scores
    Py_ssize_t height, chunk  # rows in a block, and how many of its columns are centred at a time
    bint single  # multiply in float32
    bint in_place  # nothing is to be subtracted or converted, so tiles can read the input itself
    bint densify  # treat sparse rows as dense
    char* scratch
    Py_ssize_t scratch_bytes, staged_bytes


cdef struct Workspace:
    double* scores
    double* staging  # sparse: the values of the block's entries
    char* centred  # sparse: their columns
    double* spare  # for the second stage


cdef inline Workspace workspace_of(Product* product, int worker) noexcept nogil:
    cdef char* staging = product.scratch + worker * product.scratch_bytes + product.height * product.step * 8
    return Workspace(
        <double*>(product.scratch + worker * product.scratch_bytes),
        <double*>staging,
        staging + product.staged_bytes,
        <double*>(staging + 2 * product.staged_bytes),
    )


cdef inline bint walks_entries(Product* product) noexcept nogil:
    return (<Rows>product.rows).sparse and not product.densify


cdef const char* pack_matrix(Arena arena, matrix, Product* product) except NULL:
    """A float64 matrix in the layout and precision that `product` needs, with its mapping folded in."""
    cdef Rows source = Rows(matrix)
    cdef bint by_rows = walks_entries(product)
    cdef Py_ssize_t depth = source.n, vectors = pieces(source.d, DLANES), group, run, row, i
    cdef Py_ssize_t row_step = vectors if by_rows else 1, vector_step = 1 if by_rows else depth
    cdef Py_ssize_t strips = pieces(vectors, 2) if product.single else vectors
    cdef vd* packed = <vd*>arena.empty(strips * depth, sizeof(vd))
    cdef double[64][LANES] staging
    cdef Window window
    cdef vd low, high, low_base, high_base
    with nogil:
        for group in range(pieces(source.d, LANES)):
            window.column, window.width = group * LANES, min(LANES, source.d - group * LANES)
            low_base = high_base = splat_d(0)
            if window.width < LANES:
                memset(staging, 0, min(64, depth) * LANES * 8)
            for run in range(pieces(depth, 64)):
                window.first, window.count = 64 * run, min(64, depth - 64 * run)
                load_window(source, window, staging[0], LANES)
                for i in range(window.count):
                    row, low, high = window.first + i, load_d(staging[i]), load_d(&staging[i][DLANES])
                    if product.gain:
                        low, high = low * splat_d(product.gain[row]), high * splat_d(product.gain[row])
                    if product.stretch:
                        low = low * load_d(product.stretch + window.column)
                        high = high * load_d(product.stretch + window.column + DLANES)
                    if product.offset:
                        low_base = fma_d(low, splat_d(-product.offset[row]), low_base)
                        high_base = fma_d(high, splat_d(-product.offset[row]), high_base)
                    if product.single:
                        store_f(packed + group * depth + row, narrow(low, high))
                        continue
                    packed[row * row_step + 2 * group * vector_step] = low
                    if 2 * group + 1 < vectors:
                        packed[row * row_step + (2 * group + 1) * vector_step] = high
            if product.offset:
                deposit(product.base + window.column, low_base, False)
                deposit(product.base + window.column + DLANES, high_base, False)
    return <const char*>packed


cdef bint multiplies_in_place(Rows rows, bint single) noexcept:
    cdef Strip values = rows.values
    if rows.sparse or rows.columns or values.irregular:
        return False
    if values.kind != (layout.FLOAT32 if single else layout.FLOAT64):
        return False
    return values.stride == values.size or rows.row_stride == values.size


cdef int plan_product(
    Product* product, Rows rows, Team team, Arena arena, mapping, Py_ssize_t width, added, Py_ssize_t spare
) except -1:
    """Fill in all but `single`, `densify` and M. A row has `spare` doubles for the second stage."""
    shift, offset, gain = mapping or (None, None, None)
    product.rows, product.team, product.width = <void*>rows, <void*>team, width
    product.offset, product.gain = doubles(offset), doubles(gain)
    product.vectors = product.stretch = NULL
    product.base = padded_copy(arena, added, width)
    product.single = product.single and not walks_entries(product)
    product.in_place = shift is None and multiplies_in_place(rows, product.single)
    product.step = round_up(width, LANES if product.single else DLANES)
    # A block's centred rows and scores stay in the nearer caches. Columns are best read in long runs.
    product.chunk = min(256 if lies_by_rows(rows) else 64, round_up(rows.d, 16))
    product.height = max(32, min(256, 4096 // product.chunk)) if lies_by_rows(rows) else COLUMN_RUN
    if rows.d * product.step > 2 ** 16 and width > 2 * LANES:
        product.height = max(product.height, 128)  # M comes from further away, so each use must count
    product.height = max(16, min(product.height, 2 ** 18 // product.step)) // 8 * 8
    product.height = min(product.height, round_up(pieces(rows.n, team.threads), 8))
    if walks_entries(product):
        product.shift = doubles(shift)
        product.height = max(1, min(2 ** 16 // (rows.longest + 1), 2 ** 12 // product.step, 256))
        product.staged_bytes = round_up(8 * rows.longest * product.height, 64)
    else:
        product.shift = padded_copy(arena, shift, rows.d)
        product.staged_bytes = (product.height + 16) * (product.chunk + 16) * 8
    product.scratch_bytes = product.height * (product.step + spare) * 8 + 2 * product.staged_bytes + 64
    product.scratch = <char*>arena.empty(min(team.threads, rows.n + rows.d + width), product.scratch_bytes)
    return 0


cdef inline void centre_patch(
    const Real* values, Py_ssize_t stride, Window window,
    const double* shift, Vector* out, Py_ssize_t out_step,
) noexcept nogil:
    cdef Py_ssize_t lanes = lanes_of(out), vectors = pieces(window.width, lanes), _row, j
    for _row in range(window.count):
        for j in range(vectors):
            if Vector is vd:
                out[j] = load_real(values + j * lanes) - load_d(shift + j * lanes)
            elif Vector is vf:
                out[j] = narrow(
                    load_real(values + j * lanes) - load_d(shift + j * lanes),
                    load_real(values + j * lanes + DLANES) - load_d(shift + j * lanes + DLANES),
                )
        values = <const Real*>(<const char*>values + stride)
        out += out_step


cdef Py_ssize_t centre_window(Product* product, Window window, double* staging, Vector* out) noexcept nogil:
    """Write the shifted window, with zero rows up to a whole tile. Returns the bytes from row to row."""
    cdef Patch patch = read_patch(<Rows>product.rows, window, staging)
    cdef Py_ssize_t step = pieces(round_up(window.width, TILE_LINES), lanes_of(out))
    cdef const double* shift = product.shift + window.column
    step += step % 8 == 0  # off a power of two, for the cache's sake
    if patch.single:
        centre_patch(<const float*>patch.data, patch.stride, window, shift, out, step)
    else:
        centre_patch(<const double*>patch.data, patch.stride, window, shift, out, step)
    memset(out + window.count * step, 0, (round_up(window.count, 8) - window.count) * step * sizeof(Vector))
    return step * sizeof(Vector)


cdef Py_ssize_t centre_columns(Product* product, Window window, double* staging, Vector* out) noexcept nogil:
    """The transpose of what `centre_window` writes. Returns the bytes from column to column."""
    cdef Py_ssize_t lanes = lanes_of(out), step = pieces(round_up(window.count, TILE_LINES), lanes), i, j
    cdef Patch run
    cdef vd shift
    for j in range(window.width):
        prefetch_column(<Rows>product.rows, window.first, window.count, window.column + j + 4)
        run = read_column(<Rows>product.rows, window.first, window.count, window.column + j, staging)
        shift = splat_d(product.shift[window.column + j])
        for i in range(step):
            if Vector is vd:
                out[i] = load_from(run, i * lanes) - shift
            elif Vector is vf:
                out[i] = narrow(load_from(run, i * lanes) - shift, load_from(run, i * lanes + DLANES) - shift)
        out += step + 1
    return (step + 1) * sizeof(Vector)


cdef inline void point_tile(
    Tile* tile, Product* product, Window window, Workspace* space, Vector* centred, bint transposed
) noexcept nogil:
    """Make the window, or its transpose, the tile's A. Tiles read either way round, so it keeps its order."""
    cdef Py_ssize_t row_step = item_size(centred), column_step = item_size(centred)
    cdef Py_ssize_t lines = round_up(window.width if transposed else window.count, TILE_LINES)
    cdef Py_ssize_t room = (<Rows>product.rows).n - window.first
    if transposed:
        room = (<Rows>product.rows).d - window.column
    tile.a = <const char*>centred
    if product.in_place and lines <= room:
        row_step, column_step = (<Rows>product.rows).row_stride, (<Rows>product.rows).values.stride
        tile.a = (<Rows>product.rows).values.data + window.first * row_step + window.column * column_step
    elif lies_by_rows(<Rows>product.rows):
        row_step = centre_window(product, window, space.staging, centred)
    else:
        column_step = centre_columns(product, window, space.staging, centred)
    tile.a_line, tile.a_step = (column_step, row_step) if transposed else (row_step, column_step)


cdef inline Window chunk_of(
    Product* product, Py_ssize_t first, Py_ssize_t count, Py_ssize_t chunk
) noexcept nogil:
    cdef Py_ssize_t column = chunk * product.chunk
    return Window(first, count, column, min(product.chunk, (<Rows>product.rows).d - column))


cdef void score_dense(
    Product* product, Py_ssize_t first, Py_ssize_t count, Workspace* space, const Vector* matrix
) noexcept nogil:
    cdef Py_ssize_t d = (<Rows>product.rows).d, strips = pieces(product.width, lanes_of(matrix)), chunk
    cdef double steps = <double>d * pieces(count, TILE_LINES) * pieces(strips, TILE_VECTORS)
    cdef Window window
    cdef Tile tile
    tile.b_strip, tile.out_line = d, product.step
    aim_ahead(&tile, <Rows>product.rows, first + count, count, steps)
    for chunk in range(pieces(d, product.chunk)):
        if chunk % 16 == 15 and (<Team>product.team).stopped():
            return
        window = chunk_of(product, first, count, chunk)
        point_tile(&tile, product, window, space, <Vector*>space.centred, False)
        tile.out, tile.depth, tile.fresh = space.scores, window.width, chunk == 0
        if window.column + window.width < d:
            aim_at_columns(&tile, <Rows>product.rows, first, window.column + window.width)
        else:
            aim_at_columns(&tile, <Rows>product.rows, first + count, 0)
        multiply_panels(&tile, count, matrix + window.column, strips)


cdef inline void score_entries(
    const double* values, const Py_ssize_t* columns, Py_ssize_t count,
    const double* matrix, Py_ssize_t step, double* scores, int vectors,
) noexcept nogil:
    """Even and odd entries have their own sums, so that neither waits for the other."""
    cdef vd[GROUP] even, odd
    cdef const vd* lines = <const vd*>matrix
    cdef Py_ssize_t i
    cdef int j
    step //= DLANES
    for j in range(vectors):
        even[j] = odd[j] = splat_d(0)
        if count % 2:
            even[j] = splat_d(values[count - 1]) * lines[columns[count - 1] * step + j]
    for i in range(count // 2):
        for j in range(vectors):
            even[j] = fma_d(splat_d(values[2 * i]), lines[columns[2 * i] * step + j], even[j])
            odd[j] = fma_d(splat_d(values[2 * i + 1]), lines[columns[2 * i + 1] * step + j], odd[j])
    for j in range(vectors):
        store_d(scores + j * DLANES, even[j] + odd[j])


cdef void score_sparse(Product* product, Py_ssize_t first, Py_ssize_t count, Workspace* space) noexcept nogil:
    cdef Py_ssize_t* columns = <Py_ssize_t*>space.centred
    cdef Py_ssize_t step = product.step, row, entries, done
    cdef const double* matrix = <const double*>product.matrix
    cdef double* scores
    cdef double* values = space.staging
    shifted_entries(<Rows>product.rows, first, count, product.shift, columns, values)
    for row in range(count):
        entries = entries_in(<Rows>product.rows, first + row)
        scores, done = space.scores + row * step, 0
        while done < step:
            if step - done >= GROUP * DLANES:
                score_entries(values, columns, entries, matrix + done, step, scores + done, GROUP)
                done += GROUP * DLANES
            elif step - done >= 2 * DLANES:
                score_entries(values, columns, entries, matrix + done, step, scores + done, 2)
                done += 2 * DLANES
            else:
                score_entries(values, columns, entries, matrix + done, step, scores + done, 1)
                done += DLANES
        values += entries
        columns += entries


cdef void score_block(Product* product, Py_ssize_t first, Py_ssize_t count, Workspace* space) noexcept nogil:
    if product.vectors:
        score_unpacked(product, first, count, space)
    elif walks_entries(product):
        score_sparse(product, first, count, space)
    elif product.single:
        score_dense(product, first, count, space, <const vf*>product.matrix)
    else:
        score_dense(product, first, count, space, <const vd*>product.matrix)
