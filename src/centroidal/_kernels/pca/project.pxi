# Projection of rows through a matrix.

cdef enum:
    NARROW_BLOCK = 16 * COLUMN_RUN


cdef struct ProjectJob:
    Product product
    Py_ssize_t first, count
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
    added=None, stretch=None, bint single=False, Py_ssize_t first=0, bint densify=False,
):
    """Fill the contiguous `out` with mapped rows, from `first` on, times `matrix`, plus the row `added`.

    `stretch` holds a factor for each column of the matrix.
    With `single` it multiplies in float32, and returns False if that gave a value that is not finite.
    Sparse rows have only their stored entries shifted, unless `densify` is set.
    """
    cdef Team team = Team(threads)
    cdef Arena arena = Arena()
    cdef ProjectJob job
    job.product.single, job.product.densify = single, densify
    plan_product(&job.product, rows, team, arena, mapping, matrix.shape[1], added, 0)
    if stretch is not None:
        job.product.stretch = padded_copy(arena, stretch, job.product.width)
    if walks_entries(&job.product) and not packing_pays(&job.product, first, len(out)):
        vectors = np.require(matrix.T, np.float64, ["C", "A"])
        job.product.vectors = doubles(vectors)
        with nogil:
            team.run(add_base, &job.product, job.product.width, team.threads)
    else:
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
