# Combinations of rows, Σw(x - shift)·yᵀ. The y are given, or are each row's own scores: then one pass over
# the input multiplies a thin matrix by the scatter matrix, which is never formed.

cdef struct CombineJob:
    Product product
    const double* given  # n rows of `width`, or NULL
    const double* offset  # added to scores
    double* totals  # for each part: `lines` rows of `step`, the last of which is Σw·y
    Py_ssize_t parts, shares, lines


cdef void weigh_scores(
    CombineJob* job, Py_ssize_t first, Py_ssize_t count, double* scores, double* sums
) noexcept nogil:
    cdef Py_ssize_t step = job.product.step, width = job.product.width, i, j
    cdef vd value, weight
    for i in range(count):
        if job.given:
            memset(scores + (i + 1) * step - min(step, LANES), 0, min(step, LANES) * 8)
            memcpy(scores + i * step, job.given + (first + i) * width, width * 8)
        weight = splat_d(weight_of(<Rows>job.product.rows, first + i))
        for j in range(step // DLANES):
            value = (load_d(scores + i * step + j * DLANES) + load_d(job.offset + j * DLANES)) * weight
            store_d(scores + i * step + j * DLANES, value)
            if sums:
                deposit(sums + j * DLANES, value, False)


cdef void combine_dense(
    CombineJob* job, Window block, Py_ssize_t share, Workspace* space, Vector* packed, double* totals
) noexcept nogil:
    cdef Product* product = &job.product
    cdef Py_ssize_t lanes = lanes_of(packed), strips = product.step // lanes, chunk, i, j
    cdef Py_ssize_t chunks = pieces((<Rows>product.rows).d, CHUNK)
    cdef const double* scores
    cdef Window window
    cdef Tile tile
    for i in range(block.count):
        for j in range(strips):
            scores = space.scores + i * product.step + j * lanes
            if Vector is vd:
                packed[j * block.count + i] = load_d(scores)
            elif Vector is vf:
                packed[j * block.count + i] = narrow(load_d(scores), load_d(scores + DLANES))
    tile.a_line, tile.b_strip, tile.depth = item_size(packed), block.count, block.count
    tile.out_line, tile.fresh, tile.ahead, tile.ahead_step = product.step, False, space.centred, 0
    for chunk in range(chunks * share // job.shares, chunks * (share + 1) // job.shares):
        if chunk % 16 == 15 and (<Team>product.team).stopped():
            return
        window = chunk_of(<Rows>product.rows, block.first, block.count, chunk)
        tile.a_step = centre_window(product, window, space.staging, <Vector*>space.centred)
        tile.a, tile.out = space.centred, totals + window.column * product.step
        multiply_panels(&tile, window.width, packed, strips)


cdef void combine_sparse(Product* product, Window block, Workspace* space, double* totals) noexcept nogil:
    cdef Py_ssize_t* columns = <Py_ssize_t*>space.centred
    cdef double* values = space.staging
    cdef Py_ssize_t step = product.step, row, entries, i, j
    cdef const double* scores
    cdef double* line
    cdef vd value
    for row in range(block.count):
        entries = shifted_entries(<Rows>product.rows, block.first + row, product.shift, columns, values)
        scores = space.scores + row * step
        for i in range(entries):
            line, value = totals + columns[i] * step, splat_d(values[i])
            for j in range(step // DLANES):
                (<vd*>line)[j] = fma_d(value, (<const vd*>scores)[j], (<vd*>line)[j])


cdef void combine_task(void* context, Py_ssize_t task, int worker) noexcept nogil:
    cdef CombineJob* job = <CombineJob*>context
    cdef Product* product = &job.product
    cdef Workspace space = workspace_of(product, worker)
    cdef Py_ssize_t n = (<Rows>product.rows).n, part = task // job.shares, share = task % job.shares
    cdef Py_ssize_t stop = n * (part + 1) // job.parts
    cdef double* totals = job.totals + part * job.lines * product.step
    cdef double* sums = totals + (job.lines - 1) * product.step if share == 0 else <double*>NULL
    cdef Window block = Window(n * part // job.parts, 0, 0, 0)
    if job.shares == 1:
        memset(totals, 0, job.lines * product.step * 8)
    while block.first < stop and not (<Team>product.team).stopped():
        block.count = min(product.height, stop - block.first)
        if not job.given:
            score_block(product, block.first, block.count, &space)
        weigh_scores(job, block.first, block.count, space.scores, sums)
        if walks_entries(product):
            combine_sparse(product, block, &space, totals)
        elif product.single:
            combine_dense(job, block, share, &space, <vf*>space.spare, totals)
        else:
            combine_dense(job, block, share, &space, <vd*>space.spare, totals)
        block.first += block.count


def combine(Rows rows, shift, threads, given=None, matrix=None, offset=None, bint single=False):
    """Σw·y·(x - shift)ᵀ and Σw·y, unchecked.

    y is a row of the contiguous `given`, or else (x - shift) · matrix + offset.
    """
    cdef Team team = Team(threads)
    cdef Arena arena = Arena()
    cdef CombineJob job
    cdef Py_ssize_t width = (matrix if given is None else given).shape[1], size, part, i
    job.product.single, job.product.densify = single, False
    plan_product(&job.product, rows, team, arena, shift, width, matrix, round_up(width, LANES))
    job.given, job.offset = doubles(given), padded_copy(arena, offset, width)
    job.lines = round_up(rows.d, TILE_LINES) + 1
    size = job.lines * job.product.step
    job.shares = 1 if rows.sparse or given is None else min(team.threads, pieces(rows.d, CHUNK))
    job.parts = min(team.threads // job.shares, pieces(rows.n, 16), affordable_parts(rows, size))
    job.totals = <double*>arena.empty(job.parts, size * 8)
    if job.shares > 1:
        memset(job.totals, 0, job.parts * size * 8)
    with nogil:
        team.run(combine_task, &job, job.parts * job.shares, team.threads)
        for part in range(1, job.parts):
            for i in range(size):
                job.totals[i] += job.totals[part * size + i]
    team.check()
    # Callers want each combination contiguous.
    combinations = np.empty((width, rows.d))
    sums = np.empty(width)
    memcpy(doubles(sums), job.totals + size - job.product.step, width * 8)
    transpose_into(doubles(combinations), job.totals, rows.d, width, job.product.step)
    return combinations, sums


cdef void transpose_into(
    double* out, const double* source, Py_ssize_t lines, Py_ssize_t width, Py_ssize_t step
) noexcept nogil:
    """`source` is padded to whole vectors both ways, and `out` is not."""
    cdef vd[DLANES] square
    cdef Py_ssize_t band, group, top, i
    for band in range(pieces(lines, DLANES)):
        top = band * DLANES
        for group in range(pieces(width, DLANES)):
            for i in range(DLANES):
                square[i] = load_d(source + (top + i) * step + group * DLANES)
            transpose(square)
            for i in range(min(DLANES, width - group * DLANES)):
                if top + DLANES <= lines:
                    store_d(out + (group * DLANES + i) * lines + top, square[i])
                else:
                    memcpy(out + (group * DLANES + i) * lines + top, &square[i], (lines - top) * 8)
