# The squared error left by projecting rows and back, from the differences, so that nothing cancels.

cdef enum:
    REBUILT_STEP = 264  # room for any chunk, and off a power of two


cdef struct ResidualJob:
    Product product
    const vd* back
    const double* units
    double* errors


cdef inline bint all_finite(const double* values, Py_ssize_t count) noexcept nogil:
    cdef Py_ssize_t i
    cdef int bad = 0
    for i in range(count):
        bad |= values[i] * 0 != 0
    return not bad


cdef void add_residuals(
    const char* centred, Py_ssize_t stride, const double* rebuilt,
    Window window, const double* units, double* errors,
) noexcept nogil:
    cdef Py_ssize_t i, j
    cdef vd residual, sums
    for i in range(window.count):
        sums = splat_d(0)
        for j in range(pieces(window.width, DLANES)):
            residual = (<const vd*>(centred + i * stride))[j] - (<const vd*>(rebuilt + i * REBUILT_STEP))[j]
            residual = first_lanes(residual * load_d(units + j * DLANES), window.width - j * DLANES)
            sums = fma_d(residual, residual, sums)
        errors[i] += total(sums)


cdef void residual_block(void* context, Py_ssize_t block, int worker) noexcept nogil:
    cdef ResidualJob* job = <ResidualJob*>context
    cdef Product* product = &job.product
    cdef Workspace space = workspace_of(product, worker)
    cdef Py_ssize_t first = block * product.height, count = min(product.height, (<Rows>product.rows).n - first)
    cdef Py_ssize_t chunk, stride, strips
    cdef double* errors = job.errors + first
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
        add_residuals(space.centred, stride, space.spare, window, job.units + window.column, errors)
    if not all_finite(errors, count) and not (<Team>product.team).stopped():
        (<Team>product.team).fail(BAD_VALUE)


def residuals(Rows rows, shift, scale, components, kept, units, threads):
    """|(c - z · components · scale) · units|², where c = x - shift and z = c / scale · componentsᵀ · kept."""
    cdef Team team = Team(threads)
    cdef Arena arena = Arena()
    cdef ResidualJob job
    gain, errors = 1 / scale, np.zeros(rows.n)
    job.product.single, job.product.densify = False, True
    plan_product(&job.product, rows, team, arena, (shift, None, gain), len(components), None, REBUILT_STEP)
    job.product.stretch = padded_copy(arena, kept, len(components))
    job.product.matrix = pack_matrix(arena, components.T, &job.product)
    job.product.gain = NULL
    job.product.stretch = padded_copy(arena, scale, rows.d)
    job.back = <const vd*>pack_matrix(arena, components, &job.product)
    job.units, job.errors = padded_copy(arena, units, rows.d), doubles(errors)
    with nogil:
        team.run(residual_block, &job, pieces(rows.n, job.product.height), team.threads)
    finish(team, rows)
    return errors
