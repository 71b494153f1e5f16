# Leading eigenpairs of a symmetric matrix: bisection and inverse iteration on its tridiagonal form, with one
# eigenvalue in each lane. LAPACK does the same a scalar at a time, on threads that are not ours.

cdef enum:
    BISECTED = 4  # vectors of eigenvalues in a task: enough to hide the latency of a division
    INVERTED = 2  # vectors of eigenvectors in a task: they stay in the nearer caches

cdef double ULP = 2.0 ** -52


cdef struct EigenJob:
    void* team
    const double* reflectors
    const double* diagonal
    const double* beside
    double* values
    double* vectors
    vd* scratch
    Py_ssize_t n, step, count
    double bound  # on the size of any eigenvalue


cdef void bisect_values(void* context, Py_ssize_t task, int _worker) noexcept nogil:
    """T - x has as many negative pivots as T has eigenvalues below x. Zero pivots work out as infinities."""
    cdef EigenJob* job = <EigenJob*>context
    cdef vd[BISECTED] middle, pivot, below, rank
    cdef vd coupling, zero = splat_d(0), one = splat_d(1)
    cdef double reach = job.bound
    cdef Py_ssize_t _halving, k
    cdef int j
    for j in range(BISECTED):
        middle[j] = zero
        rank[j] = splat_d(job.n - (task * BISECTED + j) * DLANES - 0.5) - load_d(LANE_NUMBERS)
    for _halving in range(55):
        for j in range(BISECTED):
            pivot[j], below[j] = one, zero
        for k in range(job.n):
            coupling = splat_d(job.beside[k] * job.beside[k] + 1e-200)
            for j in range(BISECTED):
                pivot[j] = (splat_d(job.diagonal[k]) - middle[j]) - coupling / pivot[j]
                below[j] = where_less_d(pivot[j], zero, below[j] + one, below[j])
        reach /= 2
        for j in range(BISECTED):
            middle[j] = middle[j] + where_less_d(below[j], rank[j], splat_d(reach), splat_d(-reach))
    for j in range(BISECTED):
        store_d(job.values + (task * BISECTED + j) * DLANES, middle[j])


cdef struct Eliminated:
    # A row of the LU factors of T - λ, with partial pivoting.
    vd inverse, first, second  # of U: one over the pivot, and the two entries after it
    vd multiplier, swapped


cdef inline vd inverse_pivot(vd pivot, vd least) noexcept nogil:
    return splat_d(1) / where_less_d(abs_d(pivot), least, least, pivot)


cdef void factor_shifted(EigenJob* job, vd shift, Eliminated* rows) noexcept nogil:
    cdef vd zero = splat_d(0), least = splat_d(ULP * job.bound / 4)
    cdef vd pivot = splat_d(job.diagonal[0]) - shift, after = splat_d(job.beside[1])
    cdef vd under, middle, beyond, swapped
    cdef Eliminated* row
    cdef Py_ssize_t k
    for k in range(job.n):
        under, beyond = splat_d(job.beside[k + 1]), splat_d(job.beside[k + 2])
        middle = splat_d(job.diagonal[k + 1]) - shift
        row = rows + k
        row.swapped = swapped = abs_d(under) - abs_d(pivot)
        row.inverse = inverse_pivot(where_less_d(zero, swapped, under, pivot), least)
        row.first = where_less_d(zero, swapped, middle, after)
        row.second = where_less_d(zero, swapped, beyond, zero)
        row.multiplier = where_less_d(zero, swapped, pivot, under) * row.inverse
        pivot = where_less_d(zero, swapped, after, middle) - row.multiplier * row.first
        after = where_less_d(zero, swapped, zero, beyond) - row.multiplier * row.second


cdef void solve_shifted(const Eliminated* rows, Py_ssize_t n, vd* z) noexcept nogil:
    """Replace z, whose entries are INVERTED apart, by (T - λ)⁻¹z at length 1."""
    cdef vd zero = splat_d(0), carried = z[0], squares = splat_d(0), value, following, second
    cdef Py_ssize_t k
    for k in range(n - 1):
        following = z[(k + 1) * INVERTED]
        z[k * INVERTED] = value = where_less_d(zero, rows[k].swapped, following, carried)
        carried = where_less_d(zero, rows[k].swapped, carried, following) - rows[k].multiplier * value
    z[(n - 1) * INVERTED] = carried
    following = second = zero
    for k in range(n - 1, -1, -1):
        value = (z[k * INVERTED] - rows[k].second * second - rows[k].first * following) * rows[k].inverse
        z[k * INVERTED] = value
        squares = fma_d(value, value, squares)
        second, following = following, value
    value = splat_d(1) / sqrt_d(squares)
    for k in range(n):
        z[k * INVERTED] = z[k * INVERTED] * value


cdef void reflect_back(EigenJob* job, vd* z) noexcept nogil:
    """Apply the reflectors, shortest first. Each sweep also takes the next one's inner products."""
    cdef vd[INVERTED] along
    cdef vd[4 * INVERTED] sums
    cdef const double* u
    cdef const double* following
    cdef Py_ssize_t k, quad, i
    cdef int j, h
    cdef vd value
    for j in range(INVERTED):
        along[j] = splat_d(0)
    for k in range(job.n):
        if k % 256 == 255 and (<Team>job.team).stopped():
            return
        u = job.reflectors + k * job.step
        following = u + job.step
        for j in range(4 * INVERTED):
            sums[j] = splat_d(0)
        for quad in range(pieces(k + 1, band_rows())):
            for h in range(band_rows()):
                i = quad * band_rows() + h
                for j in range(INVERTED):
                    z[i * INVERTED + j] = value = fma_d(splat_d(u[i]), along[j], z[i * INVERTED + j])
                    sums[h * INVERTED + j] = fma_d(splat_d(following[i]), value, sums[h * INVERTED + j])
        for j in range(INVERTED):
            along[j] = -(sums[j] + sums[INVERTED + j] + (sums[2 * INVERTED + j] + sums[3 * INVERTED + j]))


cdef void find_vectors(void* context, Py_ssize_t task, int worker) noexcept nogil:
    cdef EigenJob* job = <EigenJob*>context
    cdef Py_ssize_t first = task * INVERTED * DLANES, n = job.n, i, j, _sweep
    cdef vd* z = job.scratch + worker * job.step * (INVERTED + 5)
    cdef Eliminated* rows = <Eliminated*>(z + job.step * INVERTED)
    cdef double[DLANES] start
    cdef vd phase
    memset(z, 0, job.step * INVERTED * sizeof(vd))
    for j in range(min(INVERTED, pieces(job.count - first, DLANES))):
        # Any start without structure will do, so long as each eigenvalue has its own.
        for i in range(DLANES):
            start[i] = sqrt(first + j * DLANES + i + 1.618)
        for i in range(n):
            phase = load_d(start) * splat_d(<double>(i + 7) * (i + 13))
            z[i * INVERTED + j] = phase + splat_d(ROUNDER) - splat_d(ROUNDER) - phase
        factor_shifted(job, load_d(job.values + first + j * DLANES), rows)
        for _sweep in range(3):
            solve_shifted(rows, n, z + j)
    reflect_back(job, z)
    i = min(INVERTED * DLANES, job.count - first)
    transpose_into(job.vectors + first * n, n, <double*>z, INVERTED * DLANES, n, i)


cdef class Tridiagonal:
    """The lower triangle of a positive semi-definite matrix, reduced for its eigenpairs."""

    cdef Arena arena
    cdef Team team
    cdef EigenJob job
    cdef double unit

    def __init__(self, matrix, threads):
        cdef Rows source = Rows(matrix)
        cdef Py_ssize_t n = source.n, step = matrix_step(n + 2), k, j
        cdef Reduction reduction
        cdef double gain, reach
        self.arena, self.team = Arena(), Team(threads)
        self.unit = abs(matrix.diagonal()).max()
        gain = 1 / self.unit if self.unit > 1e-300 else 0
        reduction.step, reduction.parts = step, min(self.team.threads, pieces(n, 128))
        reduction.matrix = <double*>self.arena.empty(step * step, 8)
        reduction.u = <double*>self.arena.zeros(step * (5 + reduction.parts), 8)
        reduction.pending_u, reduction.pending_w = reduction.u + step, reduction.u + 2 * step
        cdef double* diagonal = reduction.u + 3 * step
        cdef double* beside = reduction.u + 4 * step
        cdef double* row
        reduction.products = reduction.u + 5 * step
        self.job.team, self.job.n, self.job.step, self.job.bound = <void*>self.team, n, step, 1
        self.job.reflectors, self.job.diagonal, self.job.beside = reduction.matrix, diagonal, beside
        with nogil:
            for k in range(round_up(n + 1, DLANES)):
                if k % 256 == 255 and self.team.stopped():
                    break
                row = reduction.matrix + k * step
                memset(row, 0, round_up(k + 1, DLANES) * 8)
                if k < n:
                    load_window(source, Window(k, 1, 0, k + 1), row, 0)
                    for j in range(k + 1):
                        row[j] *= gain
                    for j in range(k - k % DLANES, k):
                        reduction.matrix[j * step + k] = row[j]
            if not self.team.failure:
                reduce_matrix(&reduction, n, diagonal, beside, self.team)
            for k in range(n):
                reach = fabs(diagonal[k]) + fabs(beside[k]) + fabs(beside[k + 1])
                self.job.bound = max(self.job.bound, reach)
        self.team.check()

    def values(self, Py_ssize_t count):
        """The largest eigenvalues, each to a few ulps of the first."""
        cdef Py_ssize_t tasks = pieces(count, BISECTED * DLANES)
        values = np.empty(tasks * BISECTED * DLANES)
        self.job.values = doubles(values)
        with nogil:
            self.team.run(bisect_values, &self.job, tasks, self.team.threads)
        self.team.check()
        return values[:count] * self.unit

    def vectors(self, values):
        """Unit eigenvectors, as rows. Two are orthogonal only to an ulp of the first value over their gap."""
        cdef Py_ssize_t tasks = pieces(len(values), INVERTED * DLANES)
        cdef int threads = min(self.team.threads, tasks)
        vectors = np.empty((len(values), self.job.n))
        self.job.count, self.job.vectors = len(values), doubles(vectors)
        self.job.values = padded_copy(self.arena, values / self.unit, len(values))
        self.job.scratch = <vd*>self.arena.empty(threads * self.job.step * (INVERTED + 5), sizeof(vd))
        with nogil:
            self.team.run(find_vectors, &self.job, tasks, threads)
        self.team.check()
        return vectors
