# Householder reduction of a symmetric matrix to tridiagonal form, from the last row up.
#
# Step k reflects by I - u·uᵀ, which changes A by -u·wᵀ - w·uᵀ with p = A·u and w = p - (u·p / 2)·u. That
# update waits for the next step's product, so each step reads the lower triangle once. Row k then holds u.

cdef enum:
    SHARED_STEP = 320  # shorter steps end before another thread's cache could help


cdef inline int band_rows() noexcept nogil:
    """Rows that share the loads of the vectors. Each takes four registers."""
    return min(DLANES, REGISTERS // 8)


cdef struct Reduction:
    double* matrix  # whole blocks of DLANES on the diagonal are kept, so no row has a ragged end
    double* u
    double* pending_u
    double* pending_w
    double* products  # one for each part
    Py_ssize_t step, active, parts


cdef inline void sweep_band(Reduction* job, Py_ssize_t top, double* product) noexcept nogil:
    cdef vd[4] row_u, row_pending_u, row_pending_w, dots
    cdef vd u, pending_u, pending_w, value, column
    cdef Py_ssize_t step = job.step // DLANES, diagonal = top // DLANES, j
    cdef vd* rows = <vd*>job.matrix + top * step
    cdef const vd* us = <vd*>job.u
    cdef const vd* pending_us = <vd*>job.pending_u
    cdef const vd* pending_ws = <vd*>job.pending_w
    cdef int i
    for i in range(band_rows()):
        row_u[i], dots[i] = splat_d(job.u[top + i]), splat_d(0)
        row_pending_u[i] = splat_d(-job.pending_u[top + i])
        row_pending_w[i] = splat_d(-job.pending_w[top + i])
    for j in range(diagonal + 1):
        u, pending_u, pending_w, column = us[j], pending_us[j], pending_ws[j], (<vd*>product)[j]
        for i in range(band_rows()):
            value = fma_d(row_pending_u[i], pending_w, fma_d(row_pending_w[i], pending_u, rows[i * step + j]))
            rows[i * step + j] = value
            dots[i] = fma_d(value, u, dots[i])
            column = fma_d(value, row_u[i], column)
        if j < diagonal:
            (<vd*>product)[j] = column
    for i in range(band_rows()):
        product[top + i] += total(dots[i])


cdef void sweep_part(void* context, Py_ssize_t part, int _worker) noexcept nogil:
    """A part keeps its rows from step to step, and turns about so that the last read are read first."""
    cdef Reduction* job = <Reduction*>context
    cdef double* product = job.products + part * job.step
    cdef Py_ssize_t count = pieces(pieces(job.active, band_rows()) - part, job.parts), i
    memset(product, 0, round_up(job.active, DLANES) * 8)
    for i in range(count):
        sweep_band(job, (part + (i if job.active % 2 else count - 1 - i) * job.parts) * band_rows(), product)


cdef double make_reflector(double* row, Py_ssize_t count) noexcept nogil:
    """Turn `row` into the u that folds it onto its last entry, and return what that entry becomes."""
    cdef double squares = dot(row, row, count), last = row[count - 1], factor = 0
    cdef double folded = -sqrt(squares) if last > 0 else sqrt(squares)
    cdef Py_ssize_t j
    if squares > 1e-200:  # the matrix has been scaled to 1, so anything less is nothing
        row[count - 1] -= folded
        factor = 1 / sqrt(squares - last * folded)
    for j in range(count):
        row[j] *= factor
    return folded


cdef void reduce_matrix(
    Reduction* job, Py_ssize_t n, double* diagonal, double* beside, Team team
) noexcept nogil:
    """`beside[k]` couples rows k - 1 and k."""
    cdef double* row
    cdef double* w = job.pending_w
    cdef double own_u, own_w, half
    cdef Py_ssize_t k, j, part, parts = job.parts
    for k in range(n - 1, -1, -1):
        row = job.matrix + k * job.step
        own_u, own_w = job.pending_u[k], w[k]
        for j in range(k + 1):
            row[j] -= own_u * w[j] + own_w * job.pending_u[j]
        diagonal[k] = row[k]
        for j in range(k, round_up(k + 1, DLANES)):
            row[j] = job.pending_u[j] = w[j] = job.u[j] = 0
        if k == 0 or (k % 16 == 0 and team.stopped()):
            return
        beside[k] = make_reflector(row, k)
        memcpy(job.u, row, k * 8)
        job.active, job.parts = k, parts if k >= SHARED_STEP else 1
        if job.parts > 1:
            team.run(sweep_part, job, job.parts, team.threads)
        else:
            sweep_part(job, 0, 0)
        for part in range(1, job.parts):
            for j in range(k):
                job.products[j] += job.products[part * job.step + j]
        half = dot(job.products, job.u, k) / 2
        for j in range(k):
            w[j] = job.products[j] - half * job.u[j]
        job.u, job.pending_u = job.pending_u, job.u
