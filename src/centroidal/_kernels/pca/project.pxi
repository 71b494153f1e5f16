# Projection of rows through a matrix, and the squared error left by projecting them back.

cdef enum:
    REBUILT_STEP = 264  # room for any chunk, and off a power of two
    NARROW_BLOCK = 16 * COLUMN_RUN


cdef struct ProjectJob:
    Product product
    Py_ssize_t first, count
    const vd* back
    char* out
    bint single_out


cdef bint emit_scores(ProjectJob* job, const double* scores, Py_ssize_t count, Real* out) noexcept nogil:
    """Add the base and store the rows without padding. Returns whether all are finite."""
    cdef Py_ssize_t width = job.product.width, step = job.product.step, vectors = pieces(width, DLANES), i, j
    # A row's last vector spills into the rows after it, so the last few go one value at a time.
    cdef Py_ssize_t spilling = max(0, count - pieces(vectors * DLANES - width, width))
    cdef const double* offset = job.product.base
    cdef vd value, poison = splat_d(0)
    for i in range(count):
        for j in range(vectors):
            value = load_d(scores + i * step + j * DLANES) + load_d(offset + j * DLANES)
            poison = poison + value * splat_d(0)
            if i < spilling:
                if Real is float:
                    store_floats(out + i * width + j * DLANES, value)
                else:
                    store_d(out + i * width + j * DLANES, value)
    for i in range(spilling, count):
        for j in range(width):
            out[i * width + j] = <Real>(scores[i * step + j] + offset[j])
    return total(poison) == 0


cdef void project_block(void* context, Py_ssize_t block, int worker) noexcept nogil:
    cdef ProjectJob* job = <ProjectJob*>context
    cdef Workspace space = workspace_of(&job.product, worker)
    cdef Py_ssize_t first = block * job.product.height, count = min(job.product.height, job.count - first)
    cdef bint finite
    score_block(&job.product, job.first + first, count, &space)
    if job.single_out:
        finite = emit_scores(job, space.scores, count, <float*>job.out + first * job.product.width)
    else:
        finite = emit_scores(job, space.scores, count, <double*>job.out + first * job.product.width)
    if not finite and not (<Team>job.product.team).stopped():
        (<Team>job.product.team).fail(BAD_VALUE)


cdef void project_narrow(void* context, Py_ssize_t block, int _worker) noexcept nogil:
    cdef ProjectJob* job = <ProjectJob*>context
    cdef Product* product = &job.product
    cdef Py_ssize_t first = block * NARROW_BLOCK, stop = min(first + NARROW_BLOCK, job.count), count
    cdef bint finite = True
    while first < stop:
        count = min(COLUMN_RUN, stop - first)
        if job.single_out:
            finite &= project_run(product, job.first + first, count, <float*>job.out + first * product.width)
        else:
            finite &= project_run(product, job.first + first, count, <double*>job.out + first * product.width)
        first += count
    if not finite and not (<Team>product.team).stopped():
        (<Team>product.team).fail(BAD_VALUE)


def project(
    Rows rows, mapping, matrix, out, threads,
    added=None, bint single=False, Py_ssize_t first=0, bint densify=False,
):
    """Fill the contiguous `out` with mapped rows, from `first` on, times `matrix`, plus the row `added`.

    With `single` it multiplies in float32, and returns False if that gave a value that is not finite.
    Sparse rows have only their stored entries shifted, unless `densify` is set.
    """
    cdef Team team = Team(threads)
    cdef Arena arena = Arena()
    cdef ProjectJob job
    job.product.single, job.product.densify = single, densify
    plan_product(&job.product, rows, team, arena, mapping, matrix.shape[1], added, 0)
    job.product.matrix = pack_matrix(arena, matrix, &job.product)
    job.first, job.count, job.out, job.single_out = first, len(out), <char*>address(out), out.itemsize == 4
    with nogil:
        if is_narrow(rows) and job.product.width <= NARROW and not single:
            team.run(project_narrow, &job, pieces(job.count, NARROW_BLOCK), team.threads)
        else:
            team.run(project_block, &job, pieces(job.count, job.product.height), team.threads)
    if single and team.failure == BAD_VALUE and team.error is None:
        return False
    finish(team, rows)
    return True


cdef void add_residuals(
    const char* centred, Py_ssize_t stride, const double* rebuilt, Window window, double* errors
) noexcept nogil:
    cdef Py_ssize_t i, j
    cdef vd residual, sums
    for i in range(window.count):
        sums = splat_d(0)
        for j in range(pieces(window.width, DLANES)):
            residual = (<const vd*>(centred + i * stride))[j] - (<const vd*>(rebuilt + i * REBUILT_STEP))[j]
            residual = first_lanes(residual, window.width - j * DLANES)
            sums = fma_d(residual, residual, sums)
        errors[i] += total(sums)


cdef void residual_block(void* context, Py_ssize_t block, int worker) noexcept nogil:
    cdef ProjectJob* job = <ProjectJob*>context
    cdef Product* product = &job.product
    cdef Workspace space = workspace_of(product, worker)
    cdef Py_ssize_t first = block * product.height, count = min(product.height, job.count - first)
    cdef Py_ssize_t chunk, stride, strips
    cdef double* errors = <double*>job.out + first
    cdef Window window
    cdef Tile tile
    score_block(product, first, count, &space)
    tile.a_line, tile.a_step, tile.b_strip, tile.depth = product.step * 8, 8, product.width, product.width
    tile.out_line, tile.fresh = REBUILT_STEP, True
    fetch_nothing(&tile)
    for chunk in range(pieces((<Rows>product.rows).d, product.chunk)):
        if chunk % 16 == 15 and (<Team>product.team).stopped():
            return
        window = chunk_of(product, first, count, chunk)
        tile.a, tile.out = <char*>space.scores, space.spare
        strips = pieces(window.width, DLANES)
        multiply_panels(&tile, count, job.back + window.column // DLANES * tile.b_strip, strips)
        stride = centre_window(product, window, space.staging, <vd*>space.centred)
        add_residuals(space.centred, stride, space.spare, window, errors)
    if not all_finite(errors, count) and not (<Team>product.team).stopped():
        (<Team>product.team).fail(BAD_VALUE)


cdef inline bint all_finite(const double* values, Py_ssize_t count) noexcept nogil:
    cdef Py_ssize_t i
    cdef int bad = 0
    for i in range(count):
        bad |= values[i] * 0 != 0
    return not bad


def residuals(Rows rows, shift, matrix, back, threads):
    """|c - c · matrix · back|² for each c = x - shift, from the differences, so that nothing cancels."""
    cdef Team team = Team(threads)
    cdef Arena arena = Arena()
    cdef ProjectJob job
    job.product.single, job.product.densify = False, True
    plan_product(&job.product, rows, team, arena, (shift, None, None), len(back), None, REBUILT_STEP)
    job.product.matrix = pack_matrix(arena, matrix, &job.product)
    job.back = <const vd*>pack_matrix(arena, back, &job.product)
    errors = np.zeros(rows.n)
    job.count, job.out = rows.n, <char*>address(errors)
    with nogil:
        team.run(residual_block, &job, pieces(rows.n, job.product.height), team.threads)
    finish(team, rows)
    return errors
