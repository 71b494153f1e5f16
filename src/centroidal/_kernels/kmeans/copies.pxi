# Working copies of rows. Fits revisit single rows, and a row that is spread over columns costs a cache miss
# for each of them.


cdef Rows copy_of(Rows rows, array):
    """Describe an array that holds the loaded values of `rows`."""
    cdef Rows copy = Rows(array, rows.names)
    copy.weight_array, copy.weights, copy.total_weight = rows.weight_array, rows.weights, rows.total_weight
    return copy


cdef bint fits_float32(Rows rows) noexcept:
    """Whether float32 holds every loaded value exactly."""
    cdef bint small = rows.columns == NULL and rows.values.size <= 2
    return (rows.single or small) and not is_mapped(rows)


cdef double row_major_size(Rows rows) noexcept:
    return <double>rows.n * rows.d * (4 if fits_float32(rows) else 8)


cdef struct Copying:
    void* rows
    void* out
    bint narrow
    Py_ssize_t batch
    double* buffers  # a batch for each worker


cdef void copy_batch(void* context, Py_ssize_t index, int worker) noexcept nogil:
    cdef Copying* job = <Copying*>context
    cdef Py_ssize_t i, d = (<Rows>job.rows).d, first = index * job.batch
    cdef Py_ssize_t count = min(job.batch, (<Rows>job.rows).n - first)
    cdef double* loaded = job.buffers + worker * job.batch * d if job.narrow else <double*>job.out + first * d
    cdef float* out = <float*>job.out + first * d
    load_rows(<Rows>job.rows, first, count, loaded, d, 1)
    for i in range(count * d if job.narrow else 0):
        out[i] = <float>loaded[i]


cdef Rows row_major(Rows rows, Team team, bint narrow):
    cdef Arena arena = Arena()
    cdef Py_ssize_t batch = max(32 if is_column_major(rows) else 1, round_up(4096 // rows.d, 64))
    cdef int threads = <int>min(team.threads, (rows.n + batch - 1) // batch)
    copy = np.empty((rows.n, rows.d), "f" if narrow else "d")
    cdef Copying job = Copying(
        <void*>rows, address(copy), narrow, batch, <double*>arena.empty(threads * batch * narrow, 8 * rows.d)
    )
    with nogil:
        team.run(copy_batch, &job, (rows.n + batch - 1) // batch, threads)
    team.check()
    return copy_of(rows, copy)


def loaded(Rows rows, threads):
    """The mapped values of the rows, as a new float64 array."""
    return row_major(rows, Team(threads), False).source


cpdef Rows subset(Rows rows, index):
    """Some of the rows, without their weights. `index` is a contiguous intp array."""
    cdef Py_ssize_t i, j, count = len(index)
    cdef const Py_ssize_t* chosen = <Py_ssize_t*>address(index)
    cdef Rows part
    if rows.sparse:
        part = Rows(rows.source[index], rows.names)
        part.owned, part.gain, part.normalize = (part.owned, rows), rows.gain, rows.normalize
        return part
    cdef bint narrow = fits_float32(rows)
    copy, buffer = np.empty((count, rows.d), "f" if narrow else "d"), np.empty(rows.d)
    cdef char* out = <char*>address(copy)
    cdef double* loaded = <double*>address(buffer)
    with nogil:
        for i in range(count):
            prefetch_row(rows, chosen[min(i + 4, count - 1)])
            load_rows(rows, chosen[i], 1, loaded if narrow else <double*>out + i * rows.d, rows.d, 1)
            for j in range(rows.d if narrow else 0):
                (<float*>out)[i * rows.d + j] = <float>loaded[j]
    return Rows(copy, rows.names)
