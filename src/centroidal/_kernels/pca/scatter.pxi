# The scatter matrix Σw(x - shift)(x - shift)ᵀ of dense rows, with the column sums, in one pass.
#
# A block of rows is packed, multiplied with itself in the chosen precision and added into float64. The rows
# are split into parts, each with a matrix of its own. Where memory allows too few of those, several
# threads share the panels of one.

cdef enum:
    DEPTH = 192  # steps in a block: a panel of B stays in the first-level cache
    STRIP = DEPTH + 1  # the odd length spreads the strips over the cache's sets
    PATCH_VALUES = 4096

cdef double ROUNDER = 1.5 * 2.0 ** 52  # adding it rounds to a whole number
# Below this sum of squares in a block every value fits int16, and by Cauchy-Schwarz every sum fits int32.
cdef double LARGEST_WHOLE_SQUARES = 2.0 ** 30


cdef struct ScatterJob:
    void* rows
    void* team
    const double* shift
    double* matrices  # for each part: `step` rows of the matrix, then the sums, then the squares
    char* scratch
    Py_ssize_t parts, shares, step, scratch_bytes
    int bits


cdef struct Packing:
    const double* shift
    double* roots  # of the block's weights, or NULL
    double* sums
    double* squares
    Py_ssize_t first
    vd fractions


cdef struct Running:
    # One vector of columns, while its rows go by.
    vd shift, live, sums, squares, fractions


cdef inline vd take(const Real* values, Running* running, const double* root, bint whole) noexcept nogil:
    cdef vd value = where_less_d(splat_d(0), running.live, load_real(values) - running.shift, splat_d(0))
    if root:
        value = value * splat_d(root[0])
        running.sums = fma_d(value, splat_d(root[0]), running.sums)
    else:
        running.sums = running.sums + value
    running.squares = fma_d(value, value, running.squares)
    if whole:
        running.fractions = running.fractions + abs_d(value + splat_d(ROUNDER) - splat_d(ROUNDER) - value)
    return value


cdef inline vf take_both(const Real* values, Running* halves, const double* root, bint whole) noexcept nogil:
    return narrow(take(values, halves, root, whole), take(values + DLANES, halves + 1, root, whole))


cdef inline void pack_strip(
    const Real* values, Py_ssize_t stride, Window window, Packing* packing, Vector* strip, const double* roots
) noexcept nogil:
    cdef Running[2] halves
    cdef Py_ssize_t i, column, parts = lanes_of(strip) // DLANES
    cdef vi pair
    for i in range(parts):
        halves[i].shift = load_d(packing.shift + window.column + i * DLANES)
        halves[i].live = splat_d(window.width - i * DLANES) - load_d(LANE_NUMBERS)
        halves[i].sums = halves[i].squares = halves[i].fractions = splat_d(0)
    if Vector is vi:
        for i in range(pieces(window.count, 2)):
            pair = truncated(take_both(values, halves, NULL, True)) & splat_i(0xffff)
            values = <const Real*>(<const char*>values + stride)
            if 2 * i + 1 < window.count:
                pair = pair | truncated(take_both(values, halves, NULL, True)) << 16
                values = <const Real*>(<const char*>values + stride)
            strip[i] = pair
        packing.fractions = packing.fractions + halves[0].fractions + halves[1].fractions
    else:
        for i in range(window.count):
            if Vector is vf:
                strip[i] = take_both(values, halves, roots + i if roots else roots, False)
            else:
                strip[i] = take(values, halves, roots + i if roots else roots, False)
            values = <const Real*>(<const char*>values + stride)
    for i in range(parts):
        column = window.column + i * DLANES
        deposit(packing.sums + column, halves[i].sums, False)
        deposit(packing.squares + column, halves[i].squares, False)


cdef void pack_patch(
    const Real* values, Py_ssize_t stride, Window window, Packing* packing, Vector* packed
) noexcept nogil:
    cdef Py_ssize_t lanes = lanes_of(packed), row = window.first - packing.first
    cdef Vector* strip = packed + window.column // lanes * STRIP + (row // 2 if Vector is vi else row)
    while window.width > 0:
        if packing.roots:
            pack_strip(values, stride, window, packing, strip, packing.roots + row)
        else:
            pack_strip(values, stride, window, packing, strip, <const double*>NULL)
        values += lanes
        strip += STRIP
        window.column += lanes
        window.width -= lanes


cdef void pack_block(
    Rows rows, Py_ssize_t count, Packing* packing, Vector* packed, double* staging
) noexcept nogil:
    cdef Py_ssize_t width = min(256, round_up(rows.d, LANES)) if lies_by_rows(rows) else LANES
    cdef Py_ssize_t height = PATCH_VALUES // width // 8 * 8, i, j
    cdef Window window
    cdef Patch patch
    for i in range(count if rows.weights else 0):
        packing.roots[i] = sqrt(rows.weights[packing.first + i])
    for i in range(pieces(count, height)):
        for j in range(pieces(rows.d, width)):
            window.first, window.count = packing.first + i * height, min(height, count - i * height)
            window.column, window.width = j * width, min(width, rows.d - j * width)
            patch = read_patch(rows, window, staging)
            if patch.single:
                pack_patch(<const float*>patch.data, patch.stride, window, packing, packed)
            else:
                pack_patch(<const double*>patch.data, patch.stride, window, packing, packed)


cdef void square_block(
    ScatterJob* job, Tile* tile, const Vector* packed, Py_ssize_t share, double* matrix
) noexcept nogil:
    """Add this share's panels of the upper triangle."""
    cdef Py_ssize_t d = (<Rows>job.rows).d, lanes = lanes_of(packed), strips = pieces(d, lanes)
    cdef Py_ssize_t panel, stop, line, start, i
    for panel in range(pieces(strips, TILE_VECTORS)):
        if panel % job.shares != share:
            continue
        stop = strips - panel * TILE_VECTORS
        if stop > 256 and (<Team>job.team).stopped():
            return
        for i in range(pieces(min(d, stop * lanes), TILE_LINES)):
            line = i * TILE_LINES
            start = max(stop - TILE_VECTORS, line // lanes)
            tile.a = <const char*>(packed + line // lanes * STRIP) + line % lanes * item_size(packed)
            tile.out = matrix + line * job.step + start * lanes
            multiply_tile(tile, packed + start * STRIP, stop - start)


cdef void scatter_blocks(ScatterJob* job, Py_ssize_t task, Vector* packed) noexcept nogil:
    cdef Py_ssize_t n = (<Rows>job.rows).n, d = (<Rows>job.rows).d, step = job.step, lanes = lanes_of(packed)
    cdef Py_ssize_t part = task // job.shares, share = task % job.shares, count, i
    cdef Py_ssize_t height = 2 * DEPTH if Vector is vi else DEPTH, stop = n * (part + 1) // job.parts
    cdef double* matrix = job.matrices + part * (step + 2) * step
    cdef double* staging = <double*>(packed + step // lanes * STRIP)
    cdef double[2 * DEPTH] roots
    cdef double steps = 0
    cdef Packing packing
    cdef Tile tile
    packing.shift, packing.first, packing.fractions = job.shift, n * part // job.parts, splat_d(0)
    packing.roots = &roots[0] if (<Rows>job.rows).weights else <double*>NULL
    packing.sums = staging + PATCH_VALUES
    packing.squares = packing.sums + step
    tile.a_group, tile.a_line, tile.a_step = STRIP * sizeof(Vector), item_size(packed), sizeof(Vector)
    tile.b_strip, tile.out_line, tile.fresh = STRIP, step, True
    for i in range(pieces(d, lanes * TILE_VECTORS)):
        steps += <double>DEPTH * pieces(d - i * lanes * TILE_VECTORS, TILE_LINES) / job.shares
    # The last tile's lines may reach into strips that no column fills.
    for i in range(pieces(d, lanes), pieces(round_up(d, TILE_LINES), lanes)):
        memset(packed + i * STRIP, 0, STRIP * sizeof(Vector))
    if share == 0:
        memset(matrix + step * step, 0, 2 * step * 8)
    while packing.first < stop and not (<Team>job.team).stopped():
        count = min(height, stop - packing.first)
        memset(packing.sums, 0, 2 * step * 8)
        pack_block(<Rows>job.rows, count, &packing, packed, staging)
        if Vector is vi:
            for i in range(d):
                if not packing.squares[i] < LARGEST_WHOLE_SQUARES:
                    packing.fractions = splat_d(1)
            if total(packing.fractions) != 0:
                (<Team>job.team).fail(BAD_VALUE)
                return
        for i in range(2 * step if share == 0 else 0):
            matrix[step * step + i] += packing.sums[i]
        packing.first += count
        tile.depth = pieces(count, height // DEPTH)
        aim_ahead(&tile, <Rows>job.rows, packing.first, height, steps)
        square_block(job, &tile, packed, share, matrix)
        tile.fresh = False


cdef void scatter_narrow(ScatterJob* job, Py_ssize_t part) noexcept nogil:
    cdef Py_ssize_t n = (<Rows>job.rows).n, first = n * part // job.parts, stop = n * (part + 1) // job.parts
    cdef double* matrix = job.matrices + part * (job.step + 2) * job.step
    cdef Py_ssize_t run
    memset(matrix, 0, (job.step + 2) * job.step * 8)
    for run in range(pieces(stop - first, COLUMN_RUN)):
        if run % 64 == 63 and (<Team>job.team).stopped():
            return
        scatter_run(<Rows>job.rows, first, min(COLUMN_RUN, stop - first), job.shift, matrix, job.step)
        first += COLUMN_RUN


cdef void scatter_task(void* context, Py_ssize_t task, int worker) noexcept nogil:
    cdef ScatterJob* job = <ScatterJob*>context
    cdef char* scratch = job.scratch + worker * job.scratch_bytes
    if job.bits == 16:
        scatter_blocks(job, task, <vi*>scratch)
    elif job.bits == 32:
        scatter_blocks(job, task, <vf*>scratch)
    elif is_narrow(<Rows>job.rows):
        scatter_narrow(job, task)
    else:
        scatter_blocks(job, task, <vd*>scratch)


cdef struct MergeJob:
    const double* matrices
    double* out
    Py_ssize_t d, parts, step, part_step


cdef void merge_band(void* context, Py_ssize_t band, int _worker) noexcept nogil:
    """Sum the parts' upper triangles for DLANES rows, and mirror them."""
    cdef MergeJob* job = <MergeJob*>context
    cdef vd[DLANES] square
    cdef Py_ssize_t d = job.d, top = band * DLANES, left, block, i, j, part
    cdef double[DLANES * DLANES] values
    cdef const double* line
    for block in range(band, pieces(d, DLANES)):
        left = block * DLANES
        for i in range(DLANES):
            square[i], line = splat_d(0), job.matrices + (top + i) * job.step + left
            for part in range(job.parts):
                square[i] = square[i] + load_d(line + part * job.part_step)
        if block > band and left + DLANES <= d:
            for i in range(DLANES):
                store_d(job.out + (top + i) * d + left, square[i])
            transpose(square)
            for i in range(DLANES):
                store_d(job.out + (left + i) * d + top, square[i])
        else:
            memcpy(values, square, sizeof(square))
            for i in range(top, min(top + DLANES, d)):
                for j in range(max(i, left), min(left + DLANES, d)):
                    job.out[i * d + j] = job.out[j * d + i] = values[(i - top) * DLANES + j - left]


cdef void touch_pages(Team team, double* values, Py_ssize_t count) noexcept nogil:
    """One task writes all over a fresh matrix. Faulting in a huge one there would hold up Ctrl-C."""
    cdef Py_ssize_t page
    for page in range(count // 512 if count > 2 ** 23 else 0):
        if page % 256 == 0 and team.stopped():
            return
        values[512 * page] = 0


cdef merge_triangles(Team team, const double* matrices, Py_ssize_t d, Py_ssize_t parts, Py_ssize_t step):
    matrix = np.empty((d, d))
    cdef MergeJob job = MergeJob(matrices, doubles(matrix), d, parts, step, (step + 2) * step)
    with nogil:
        touch_pages(team, job.out, d * d)
        team.run(merge_band, &job, pieces(d, DLANES), team.threads if d > 100 else 1)
    return matrix


cdef inline Py_ssize_t matrix_step(Py_ssize_t d) noexcept nogil:
    """Rows a multiple of 2 KiB apart would share a few cache sets."""
    return round_up(d, 16) + 16 * (round_up(d, 16) % 128 == 0)


cdef inline Py_ssize_t affordable_parts(Rows rows, Py_ssize_t values) noexcept nogil:
    """How many private accumulators of this many float64 values fit the memory allowance."""
    return max(1, (rows.nbytes // 4 + 2 ** 26) // (8 * values))


def scatter(Rows rows, shift, int bits, threads):
    """The matrix, Σw(x - shift) and Σw(x - shift)², multiplying in int16, float32 or float64 (`bits`).

    The last two are always taken in float64, and bad values make them NaN or infinite. The result is None
    if int16 was asked for and would not be exact. It takes no weights.
    """
    cdef Team team = Team(threads)
    cdef Arena arena = Arena()
    cdef ScatterJob job
    cdef Py_ssize_t d = rows.d, step = matrix_step(d), part, i
    job.rows, job.team, job.step, job.bits = <void*>rows, <void*>team, step, bits
    job.parts = min(team.threads, pieces(rows.n, max(2 * DEPTH, d)), affordable_parts(rows, step * step))
    job.shares = max(1, min(team.threads // job.parts, d // (2 * TILE_VECTORS * LANES)))
    job.shift = padded_copy(arena, shift, d)
    job.matrices = <double*>arena.empty(job.parts * (step + 2), step * 8)
    job.scratch_bytes = step * STRIP * (8 if bits == 64 else 4) + (PATCH_VALUES + 2 * step) * 8
    job.scratch = <char*>arena.empty(job.parts * job.shares, job.scratch_bytes)
    with nogil:
        touch_pages(team, job.matrices, job.parts * (step + 2) * step)
        team.run(scatter_task, &job, job.parts * job.shares, team.threads)
    matrix = merge_triangles(team, job.matrices, d, job.parts, step)
    team.check()
    if team.failure:
        return None
    sums, squares = np.zeros(d), np.zeros(d)
    cdef double* sum_values = doubles(sums)
    cdef double* square_values = doubles(squares)
    for part in range(job.parts):
        for i in range(d):
            sum_values[i] += job.matrices[(part * (step + 2) + step) * step + i]
            square_values[i] += job.matrices[(part * (step + 2) + step + 1) * step + i]
    return matrix, sums, squares


def refuse(Rows rows):
    """Raise for the value that made a sum NaN or infinite."""
    refuse_unusable(rows)
    raise ValueError("the weighted squares of the input overflow float64; rescale it or its weights first")
