# The scatter matrix of sparse rows, from the products of their stored entries.

cdef void sparse_scatter_task(void* context, Py_ssize_t part, int worker) noexcept nogil:
    cdef ScatterJob* job = <ScatterJob*>context
    cdef Py_ssize_t n = (<Rows>job.rows).n, row, count, i, j, work = 0
    cdef double* values = <double*>(job.scratch + worker * job.scratch_bytes)
    cdef Py_ssize_t* columns = <Py_ssize_t*>values + (<Rows>job.rows).longest
    cdef double* line
    cdef double weighted
    for row in range(n * part // job.parts, n * (part + 1) // job.parts):
        count = shifted_entries(<Rows>job.rows, row, 1, job.shift, columns, values)
        for i in range(count):
            line = job.matrices + (part * (job.step + 2) + columns[i]) * job.step
            weighted = weight_of(<Rows>job.rows, row) * values[i]
            for j in range(i, count):
                line[columns[j]] += weighted * values[j]
        work += count * count + 16
        if work > 2 ** 20:
            work = 0
            if (<Team>job.team).stopped():
                return


def sparse_scatter(Rows rows, shift, threads):
    """Σw·e·eᵀ, where e is a row whose stored entries are less `shift`. The values are not checked."""
    cdef Team team = Team(threads)
    cdef Arena arena = Arena()
    cdef ScatterJob job
    job.rows, job.team, job.step = <void*>rows, <void*>team, matrix_step(rows.d)
    job.parts = min(team.threads, pieces(rows.n, rows.d), affordable_parts(rows, job.step * job.step))
    job.shift = doubles(shift)
    job.matrices = <double*>arena.zeros(job.parts * (job.step + 2), job.step * 8)
    job.scratch_bytes = 16 * rows.longest + 64
    job.scratch = <char*>arena.empty(job.parts, job.scratch_bytes)
    with nogil:
        team.run(sparse_scatter_task, &job, job.parts, team.threads)
    matrix = merge_triangles(team, job.matrices, rows.d, job.parts, job.step)
    team.check()
    return matrix
