# A rectangle of the mapped and weighted rows, written out for the routes that need real numbers in hand.

cdef struct WindowJob:
    void* rows
    Window window
    const double* shift
    const double* offset
    const double* gain
    double* out
    Py_ssize_t step, height, width


cdef void map_piece(void* context, Py_ssize_t index, int _worker) noexcept nogil:
    cdef WindowJob* job = <WindowJob*>context
    cdef Py_ssize_t across = pieces(job.window.width, job.width), i, j
    cdef Py_ssize_t top = index // across * job.height, left = index % across * job.width
    cdef Window piece = Window(job.window.first + top, 0, job.window.column + left, 0)
    cdef double* line = job.out + top * job.step + left
    cdef double root
    piece.count = min(job.height, job.window.count - top)
    piece.width = min(job.width, job.window.width - left)
    load_window(<Rows>job.rows, piece, line, job.step)
    for i in range(piece.count):
        root = sqrt(weight_of(<Rows>job.rows, piece.first + i))
        for j in range(piece.width if job.shift else 0):
            line[j] -= job.shift[piece.column + j]
        for j in range(piece.width):
            line[j] = (line[j] - job.offset[piece.column + j]) * root
        for j in range(piece.width if job.gain else 0):
            line[j] *= job.gain[piece.column + j]
        line += job.step


def read_window(
    Rows rows, mapping, Py_ssize_t first, Py_ssize_t count, Py_ssize_t column, Py_ssize_t width, threads
):
    """The mapping must have an offset. The values are not checked."""
    cdef Team team = Team(threads)
    cdef WindowJob job
    job.rows, job.window, job.step = <void*>rows, Window(first, count, column, width), matrix_step(width)
    job.shift, job.offset, job.gain = doubles(mapping[0]), doubles(mapping[1]), doubles(mapping[2])
    job.width = min(job.step, 1024) if lies_by_rows(rows) else 16
    job.height = min(COLUMN_RUN, 8192 // job.width)
    window = np.empty((count, job.step))
    job.out = doubles(window)
    with nogil:
        team.run(map_piece, &job, pieces(count, job.height) * pieces(width, job.width), team.threads)
    team.check()
    return window[:, :width]
