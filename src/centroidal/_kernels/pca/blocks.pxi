# Scores (x - shift) · M for a block of rows: the first stage of every product with a thin matrix.

cdef enum:
    CHUNK = 256  # columns of a block that are centred and multiplied at a time
    GROUP = 4  # vectors of scores that one walk along a sparse row carries


cdef struct Product:
    void* rows
    void* team
    const double* shift  # sparse: NULL, or as for `shifted_entries`
    const char* matrix  # dense: strips of d vectors. Sparse: d rows of `step` doubles.
    Py_ssize_t width, step  # columns of M, and of the padded scores
    Py_ssize_t height  # rows in a block
    bint single  # multiply in float32
    bint densify  # treat sparse rows as dense
    char* scratch
    Py_ssize_t scratch_bytes, staged_bytes


cdef struct Workspace:
    double* scores
    double* staging  # sparse: the values of one row, then their columns
    char* centred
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


cdef const char* pack_matrix(Arena arena, matrix, bint single) except NULL:
    """A float64 matrix as the strips of B."""
    cdef Rows source = Rows(matrix)
    cdef Py_ssize_t depth = source.n, lanes = LANES if single else DLANES, group, run, i
    cdef vd* packed = <vd*>arena.empty(pieces(source.d, LANES) * (LANES // lanes) * depth, sizeof(vd))
    cdef double[64][LANES] staging
    cdef Window window
    cdef vd low, high
    with nogil:
        for group in range(pieces(source.d, LANES)):
            window.column, window.width = group * LANES, min(LANES, source.d - group * LANES)
            if window.width < LANES:
                memset(staging, 0, min(64, depth) * LANES * 8)
            for run in range(pieces(depth, 64)):
                window.first, window.count = 64 * run, min(64, depth - 64 * run)
                load_window(source, window, staging[0], LANES)
                for i in range(window.count):
                    low, high = load_d(staging[i]), load_d(&staging[i][DLANES])
                    if single:
                        store_f(packed + group * depth + window.first + i, narrow(low, high))
                    else:
                        packed[2 * group * depth + window.first + i] = low
                        packed[(2 * group + 1) * depth + window.first + i] = high
    return <const char*>packed


cdef int plan_product(
    Product* product, Rows rows, Team team, Arena arena, shift, Py_ssize_t width, matrix, Py_ssize_t spare
) except -1:
    """Fill in all but `single` and `densify`. Each row gets `spare` doubles for the second stage."""
    cdef Py_ssize_t chunk = min(CHUNK, round_up(rows.d, LANES)), i
    cdef double* padded
    product.rows, product.team, product.width = <void*>rows, <void*>team, width
    product.single = product.single and not walks_entries(product)
    product.step = round_up(width, LANES if product.single else DLANES)
    # A block's centred rows and scores stay in the nearer caches. Columns are best read in long runs.
    product.height = max(16, min(256, 2 ** 16 // product.step, max(64, 4096 // chunk))) // 8 * 8
    if not lies_by_rows(rows) and product.step <= 512:
        product.height = 256
    product.height = min(product.height, round_up(pieces(rows.n, team.threads), 8))
    product.matrix = NULL
    if walks_entries(product):
        product.shift = doubles(shift)
        product.staged_bytes = round_up(8 * rows.longest, 64)
        if matrix is not None:
            source = Rows(matrix)
            padded = <double*>arena.empty(rows.d * product.step, 8)
            for i in range(rows.d if width < product.step else 0):
                store_d(padded + (i + 1) * product.step - DLANES, splat_d(0))
            load_window(source, Window(0, rows.d, 0, width), padded, product.step)
            product.matrix = <const char*>padded
    else:
        product.shift = padded_copy(arena, shift, rows.d)
        product.staged_bytes = product.height * (chunk + 16) * 8
        if matrix is not None:
            product.matrix = pack_matrix(arena, matrix, product.single)
    product.scratch_bytes = product.height * (product.step + spare) * 8 + 2 * product.staged_bytes + 64
    product.scratch = <char*>arena.empty(team.threads, product.scratch_bytes)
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


cdef inline Window chunk_of(Rows rows, Py_ssize_t first, Py_ssize_t count, Py_ssize_t chunk) noexcept nogil:
    return Window(first, count, chunk * CHUNK, min(CHUNK, rows.d - chunk * CHUNK))


cdef void score_dense(
    Product* product, Py_ssize_t first, Py_ssize_t count, Workspace* space, const Vector* matrix
) noexcept nogil:
    cdef Py_ssize_t d = (<Rows>product.rows).d, strips = pieces(product.width, lanes_of(matrix)), chunk
    cdef double steps = <double>d * pieces(count, TILE_LINES) * pieces(strips, TILE_VECTORS)
    cdef Window window
    cdef Tile tile
    tile.a_step, tile.b_strip, tile.out_line = item_size(matrix), d, product.step
    aim_ahead(&tile, <Rows>product.rows, first + count, count, steps)
    for chunk in range(pieces(d, CHUNK)):
        if chunk % 16 == 15 and (<Team>product.team).stopped():
            return
        window = chunk_of(<Rows>product.rows, first, count, chunk)
        tile.a_line = centre_window(product, window, space.staging, <Vector*>space.centred)
        tile.a, tile.out, tile.depth, tile.fresh = space.centred, space.scores, window.width, chunk == 0
        multiply_panels(&tile, count, matrix + window.column, strips)


cdef inline void score_entries(
    const double* values, const Py_ssize_t* columns, Py_ssize_t count,
    const double* matrix, Py_ssize_t step, double* scores, int vectors,
) noexcept nogil:
    cdef vd[GROUP] sums
    cdef Py_ssize_t i
    cdef int j
    for j in range(vectors):
        sums[j] = splat_d(0)
    for i in range(count):
        for j in range(vectors):
            sums[j] = fma_d(splat_d(values[i]), load_d(matrix + columns[i] * step + j * DLANES), sums[j])
    for j in range(vectors):
        store_d(scores + j * DLANES, sums[j])


cdef void score_sparse(Product* product, Py_ssize_t first, Py_ssize_t count, Workspace* space) noexcept nogil:
    cdef Py_ssize_t* columns = <Py_ssize_t*>space.centred
    cdef Py_ssize_t step = product.step, row, entries, done
    cdef const double* matrix = <const double*>product.matrix
    cdef double* scores
    for row in range(count):
        entries = shifted_entries(<Rows>product.rows, first + row, product.shift, columns, space.staging)
        scores, done = space.scores + row * step, 0
        while done < step:
            if step - done >= GROUP * DLANES:
                score_entries(space.staging, columns, entries, matrix + done, step, scores + done, GROUP)
                done += GROUP * DLANES
            elif step - done >= 2 * DLANES:
                score_entries(space.staging, columns, entries, matrix + done, step, scores + done, 2)
                done += 2 * DLANES
            else:
                score_entries(space.staging, columns, entries, matrix + done, step, scores + done, 1)
                done += DLANES


cdef void score_block(Product* product, Py_ssize_t first, Py_ssize_t count, Workspace* space) noexcept nogil:
    if walks_entries(product):
        score_sparse(product, first, count, space)
    elif product.single:
        score_dense(product, first, count, space, <const vf*>product.matrix)
    else:
        score_dense(product, first, count, space, <const vd*>product.matrix)
