# The one microkernel: eight lines of A times up to three vectors of B, added into float64.
#
# B is packed in strips one vector wide. A is read a number at a time, wherever it lies. With `vi` every
# number is a pair of int16 from two consecutive steps, and the products are exact.

cdef enum:
    TILE_LINES = 8
    TILE_VECTORS = 3

ctypedef fused Vector:
    vf
    vd
    vi


cdef struct Tile:
    const char* a  # line i, step k lies at a + (i // lanes) · a_group + (i % lanes) · a_line + k · a_step
    Py_ssize_t a_group, a_line, a_step
    Py_ssize_t b_strip  # vectors from one strip of B to the next
    Py_ssize_t depth
    double* out
    Py_ssize_t out_line
    bint fresh  # overwrite `out` rather than add to it
    const char* ahead  # input that is needed next, fetched a little on every step
    Py_ssize_t ahead_step
    Py_ssize_t ahead_line  # if not 0, each tile starts again from `ahead`, this much further for each line


cdef inline Py_ssize_t item_size(const Vector* _kind) noexcept nogil:
    return 8 if Vector is vd else 4


cdef inline Py_ssize_t lanes_of(const Vector* kind) noexcept nogil:
    return 4 * LANES // item_size(kind)


cdef inline Vector multiply_add(const char* a, Vector b, Vector sums) noexcept nogil:
    if Vector is vf:
        return fma_f(splat_f((<const float*>a)[0]), b, sums)
    elif Vector is vd:
        return fma_d(splat_d((<const double*>a)[0]), b, sums)
    else:
        return dot_pairs(sums, splat_i((<const int*>a)[0]), b)


cdef inline void deposit(double* out, vd values, bint fresh) noexcept nogil:
    store_d(out, values if fresh else load_d(out) + values)


cdef inline void deposit_vector(double* out, Vector sums, bint fresh) noexcept nogil:
    if Vector is vd:
        deposit(out, sums, fresh)
    elif Vector is vf:
        deposit(out, low_half(sums), fresh)
        deposit(out + DLANES, high_half(sums), fresh)
    else:
        deposit(out, low_half_i(sums), fresh)
        deposit(out + DLANES, high_half_i(sums), fresh)


cdef inline void multiply_lines(
    Tile* tile, const Vector* b, int first, int lines, int vectors, Py_ssize_t a_line, Py_ssize_t a_step
) noexcept nogil:
    cdef Vector[TILE_LINES * TILE_VECTORS] sums
    cdef Py_ssize_t lanes = lanes_of(b), b_strip = tile.b_strip, out_line = tile.out_line, _k
    cdef Py_ssize_t a_group = tile.a_group, ahead_step = tile.ahead_step
    cdef const char* a = tile.a
    cdef const char* ahead = tile.ahead
    cdef double* out = tile.out + first * out_line
    cdef bint fresh = tile.fresh
    cdef const char* value
    cdef int i, j
    for i in range(lines * vectors):
        memset(&sums[i], 0, sizeof(Vector))
    for i in range(lines):
        for j in range(pieces(vectors * lanes, 8)):
            prefetch(out + i * out_line + 8 * j)
    for _k in range(tile.depth):
        if first == 0:
            prefetch_far(ahead)
            ahead += ahead_step
        for i in range(lines):
            value = a + (first + i) // lanes * a_group + (first + i) % lanes * a_line
            for j in range(vectors):
                sums[i * vectors + j] = multiply_add(value, b[j * b_strip], sums[i * vectors + j])
        a += a_step
        b += 1
    tile.ahead = ahead
    for i in range(lines):
        for j in range(vectors):
            deposit_vector(out + i * out_line + j * lanes, sums[i * vectors + j], fresh)


cdef inline void multiply_vectors(
    Tile* tile, const Vector* b, int vectors, Py_ssize_t a_line, Py_ssize_t a_step
) noexcept nogil:
    if (TILE_LINES + 1) * vectors < REGISTERS:
        multiply_lines(tile, b, 0, TILE_LINES, vectors, a_line, a_step)
    else:
        multiply_lines(tile, b, 0, TILE_LINES // 2, vectors, a_line, a_step)
        multiply_lines(tile, b, TILE_LINES // 2, TILE_LINES // 2, vectors, a_line, a_step)


cdef inline void multiply_strided(
    Tile* tile, const Vector* b, Py_ssize_t vectors, Py_ssize_t a_line, Py_ssize_t a_step
) noexcept nogil:
    if vectors >= 3:
        multiply_vectors(tile, b, 3, a_line, a_step)
    elif vectors == 2:
        multiply_vectors(tile, b, 2, a_line, a_step)
    else:
        multiply_vectors(tile, b, 1, a_line, a_step)


cdef void multiply_tile(Tile* tile, const Vector* b, Py_ssize_t vectors) noexcept nogil:
    """Either the lines or the steps of A are adjacent. Knowing which frees registers."""
    if tile.a_line == item_size(b):
        multiply_strided(tile, b, vectors, item_size(b), tile.a_step)
    else:
        multiply_strided(tile, b, vectors, tile.a_line, item_size(b))


cdef inline Py_ssize_t panel_width(Py_ssize_t strips_left) noexcept nogil:
    """Four strips go as two and two, since a tile one vector wide waits for its loads."""
    return 2 if strips_left == 4 else min(strips_left, TILE_VECTORS)


cdef void multiply_panels(Tile* tile, Py_ssize_t lines, const Vector* b, Py_ssize_t strips) noexcept nogil:
    """The whole product for an A with evenly spaced lines, whose number is rounded up to a whole tile."""
    cdef const char* a = tile.a
    cdef const char* ahead = tile.ahead
    cdef double* out = tile.out
    cdef Py_ssize_t strip = 0, vectors, i
    tile.a_group = lanes_of(b) * tile.a_line
    while strip < strips:
        vectors = panel_width(strips - strip)
        for i in range(pieces(lines, TILE_LINES)):
            tile.a = a + i * TILE_LINES * tile.a_line
            tile.out = out + i * TILE_LINES * tile.out_line + strip * lanes_of(b)
            if tile.ahead_line:
                tile.ahead = ahead + i * TILE_LINES * tile.ahead_line
            multiply_tile(tile, b + strip * tile.b_strip, vectors)
        strip += vectors


cdef inline void fetch_nothing(Tile* tile) noexcept nogil:
    tile.ahead, tile.ahead_step, tile.ahead_line = <const char*>tile, 0, 0


cdef inline void aim_at_columns(Tile* tile, Rows rows, Py_ssize_t first, Py_ssize_t column) noexcept nogil:
    """For a matrix in Fortran order: each tile fetches its own rows of the columns from `column` on."""
    # Columns whole pages apart share a few cache sets, so they would push each other out before their turn.
    if rows.sparse or rows.columns or rows.values.stride % 4096 == 0:
        return
    if rows.row_stride == rows.values.size < rows.values.stride:
        tile.ahead = rows.values.data + first * rows.row_stride + column * rows.values.stride
        tile.ahead_step, tile.ahead_line = rows.values.stride, rows.row_stride


cdef void aim_ahead(Tile* tile, Rows rows, Py_ssize_t first, Py_ssize_t count, double steps) noexcept nogil:
    """Fetch these rows over the next `steps` steps, so that memory and arithmetic work at the same time."""
    fetch_nothing(tile)
    count = min(count, rows.n - first)
    if count > 0 and rows_are_contiguous(rows) and 0 < rows.row_stride <= 2 * rows.d * rows.values.size:
        tile.ahead = rows.values.data + first * rows.row_stride
        tile.ahead_step = <Py_ssize_t>min(64.0, count * rows.row_stride / steps + 0.5)
