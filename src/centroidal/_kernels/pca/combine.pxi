# Combinations of rows, Σw·y·xᵀ for mapped x. The y are given, or are each row's own scores: then one pass
# over the input multiplies a thin matrix by the scatter matrix, which is never formed.

# A task sums some of the rows; or, for dense rows and given y, some of the columns; or one unpacked vector.
cdef struct CombineJob:
    Product product
    const double* given  # n rows of `width`, or NULL
    double* totals  # for each part, or each worker: `lines` rows of `step`, the last of which is Σw·y
    double* out
    Py_ssize_t parts, lines


cdef void weigh_scores(
    CombineJob* job, Py_ssize_t first, Py_ssize_t count, double* scores, double* sums
) noexcept nogil:
    cdef Py_ssize_t step = job.product.step, width = job.product.width, i, j
    cdef const double* base = job.product.base
    cdef vd value, weight
    for i in range(count):
        if job.given:
            memset(scores + (i + 1) * step - min(step, LANES), 0, min(step, LANES) * 8)
            memcpy(scores + i * step, job.given + (first + i) * width, width * 8)
        weight = splat_d(weight_of(<Rows>job.product.rows, first + i))
        for j in range(step // DLANES):
            value = (load_d(scores + i * step + j * DLANES) + load_d(base + j * DLANES)) * weight
            store_d(scores + i * step + j * DLANES, value)
            deposit(sums + j * DLANES, value, False)


cdef void combine_dense(
    CombineJob* job, Window block, Workspace* space, Vector* packed, double* totals
) noexcept nogil:
    cdef Product* product = &job.product
    cdef Py_ssize_t lanes = lanes_of(packed), strips = product.step // lanes, chunk, i, j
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
    tile.b_strip = tile.depth = block.count
    tile.out_line, tile.fresh = product.step, False
    fetch_nothing(&tile)
    for chunk in range(block.column // product.chunk, pieces(block.column + block.width, product.chunk)):
        if chunk % 16 == 15 and (<Team>product.team).stopped():
            return
        window = chunk_of(product, block.first, block.count, chunk)
        point_tile(&tile, product, window, space, <Vector*>space.centred, True)
        tile.out = totals + (window.column - block.column) * product.step
        multiply_panels(&tile, window.width, packed, strips)


cdef void combine_sparse(CombineJob* job, Window block, Workspace* space, double* totals) noexcept nogil:
    cdef Product* product = &job.product
    cdef Py_ssize_t* columns = <Py_ssize_t*>space.centred
    cdef double* values = space.staging
    cdef Py_ssize_t step = product.step // DLANES, row, entries, i, j
    cdef vd* lines
    cdef vd scores
    if job.given:  # otherwise scoring has loaded them
        shifted_entries(<Rows>product.rows, block.first, block.count, product.shift, columns, values)
    for row in range(block.count):
        entries = entries_in(<Rows>product.rows, block.first + row)
        for j in range(step):
            lines, scores = <vd*>totals + j, (<vd*>space.scores)[row * step + j]
            for i in range(entries):
                lines[columns[i] * step] = fma_d(splat_d(values[i]), scores, lines[columns[i] * step])
        values += entries
        columns += entries


cdef void sum_region(CombineJob* job, Window region, int worker, double* totals) noexcept nogil:
    cdef Product* product = &job.product
    cdef Workspace space = workspace_of(product, worker)
    cdef Py_ssize_t stop = region.first + region.count
    cdef Window block = region
    memset(totals, 0, job.lines * product.step * 8)
    while block.first < stop and not (<Team>product.team).stopped():
        block.count = min(product.height, stop - block.first)
        if not job.given:
            score_block(product, block.first, block.count, &space)
        weigh_scores(job, block.first, block.count, space.scores, totals + (job.lines - 1) * product.step)
        if walks_entries(product):
            combine_sparse(job, block, &space, totals)
        elif product.single:
            combine_dense(job, block, &space, <vf*>space.spare, totals)
        else:
            combine_dense(job, block, &space, <vd*>space.spare, totals)
        block.first += block.count


cdef void finish_columns(
    CombineJob* job, double* totals, const double* sums, Py_ssize_t first, Py_ssize_t count
) noexcept nogil:
    """Add up the parts, apply the rest of the mapping and transpose. `totals` starts at column `first`."""
    cdef Product* product = &job.product
    cdef Py_ssize_t d = (<Rows>product.rows).d, step = product.step // DLANES, i, j, part
    cdef vd* lines = <vd*>totals
    cdef vd value
    for i in range(count):
        for j in range(step):
            value = lines[i * step + j]
            for part in range(1, job.parts):
                value = value + lines[(part * job.lines + i) * step + j]
            if product.offset:
                value = fma_d(splat_d(-product.offset[first + i]), (<const vd*>sums)[j], value)
            lines[i * step + j] = value * splat_d(product.gain[first + i]) if product.gain else value
    transpose_into(job.out + first, d, totals, product.step, count, product.width)


cdef void combine_columns(void* context, Py_ssize_t piece, int worker) noexcept nogil:
    cdef CombineJob* job = <CombineJob*>context
    cdef Py_ssize_t span = job.lines - 1, step = job.product.step
    cdef Window region = Window(0, (<Rows>job.product.rows).n, piece * span, 0)
    cdef double* totals = job.totals + worker * job.lines * step
    region.width = min(span, (<Rows>job.product.rows).d - region.column)
    sum_region(job, region, worker, totals)
    finish_columns(job, totals, totals + span * step, region.column, region.width)


cdef void combine_part(void* context, Py_ssize_t part, int worker) noexcept nogil:
    cdef CombineJob* job = <CombineJob*>context
    cdef Py_ssize_t n = (<Rows>job.product.rows).n, first = n * part // job.parts
    cdef Window region = Window(first, n * (part + 1) // job.parts - first, 0, (<Rows>job.product.rows).d)
    sum_region(job, region, worker, job.totals + part * job.lines * job.product.step)


cdef void finish_parts(void* context, Py_ssize_t piece, int _worker) noexcept nogil:
    cdef CombineJob* job = <CombineJob*>context
    cdef Py_ssize_t first = 256 * piece, step = job.product.step
    cdef Py_ssize_t count = min(256, (<Rows>job.product.rows).d - first)
    finish_columns(job, job.totals + first * step, job.totals + (job.lines - 1) * step, first, count)


cdef void combine_vector(void* context, Py_ssize_t k, int worker) noexcept nogil:
    cdef CombineJob* job = <CombineJob*>context
    cdef Workspace space = workspace_of(&job.product, worker)
    combine_unpacked(&job.product, k, job.given, &space, job.out + k * (<Rows>job.product.rows).d)


def combine(Rows rows, mapping, threads, given=None, matrix=None, bint single=False):
    """Σw·y·xᵀ for mapped rows x, unchecked. y is a row of the contiguous `given`, or else x · matrix."""
    cdef Team team = Team(threads)
    cdef Arena arena = Arena()
    cdef CombineJob job
    cdef Py_ssize_t width = (matrix if given is None else given).shape[1], size, span, part, i
    job.product.single, job.product.densify = single, False
    plan_product(&job.product, rows, team, arena, mapping, width, None, round_up(width, LANES))
    cdef bint unpacked = rows.sparse and not packing_pays(&job.product, 0, rows.n)
    if given is None and unpacked:
        vectors = np.ascontiguousarray(matrix.T)
        job.product.vectors = doubles(vectors)
    elif given is None:
        job.product.matrix = pack_matrix(arena, matrix, &job.product)
    combinations = np.empty((width, rows.d))
    job.given, job.out = doubles(given), doubles(combinations)
    if unpacked:
        with nogil:
            team.run(combine_vector, &job, width, team.threads)
    elif job.given and not rows.sparse:
        span = min(2 ** 16 // job.product.step + 1, pieces(rows.d, 2 * team.threads))
        span = round_up(span, job.product.chunk)
        job.parts, job.lines = 1, span + 1
        job.totals = <double*>arena.empty(team.threads * job.lines, job.product.step * 8)
        with nogil:
            team.run(combine_columns, &job, pieces(rows.d, span), team.threads)
    else:
        job.lines = round_up(rows.d, TILE_LINES) + 1
        size = job.lines * job.product.step
        job.parts = min(team.threads, pieces(rows.n, 16), affordable_parts(rows, size))
        job.totals = <double*>arena.empty(job.parts, size * 8)
        with nogil:
            team.run(combine_part, &job, job.parts, team.threads)
            for part in range(1, job.parts):
                for i in range(size - job.product.step, size):
                    job.totals[i] += job.totals[part * size + i]
            team.run(finish_parts, &job, pieces(rows.d, 256), team.threads)
    team.check()
    return combinations
