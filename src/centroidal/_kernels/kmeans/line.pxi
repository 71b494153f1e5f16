# The best clustering of sorted numbers, by dynamic programming.
#
# The cost of a run is Σwx² - S²/W, with S = Σwx and W = Σw. The first term is the same for all splits, so the best
# one has the greatest Σ S²/W. The start of the last run never moves left as more numbers are added, so each layer
# is filled by bisection: first the middle, then the quarters, each bounded by its neighbours.

cdef enum:
    ENDS_PER_TASK = 512


cdef struct Layer:
    const double* weights  # running sums, from 0
    const double* sums
    const double* before  # the best value with one run fewer
    double* best
    int* starts
    const int* starts_before
    Py_ssize_t n, step


cdef void fill_ends(void* context, Py_ssize_t task, int worker) noexcept nogil:
    cdef Layer layer = (<Layer*>context)[0]
    cdef Py_ssize_t i, end, start, low, high, choice
    cdef double value, best, gap, lightest = 1e-14 * layer.weights[layer.n]
    cdef double[DLANES] lanes
    cdef vd values, bests, gaps, choices, places
    for i in range(DLANES):
        lanes[i] = i
    for i in range(task * ENDS_PER_TASK, (task + 1) * ENDS_PER_TASK):
        end = (2 * i + 1) * layer.step
        if end > layer.n:
            return
        high = min(end - 1, layer.starts[end + layer.step] if end + layer.step <= layer.n else end)
        low = min(high, max(layer.starts[end - layer.step], layer.starts_before[end]))
        best, choice, start = -1, low, low
        if high - low >= 2 * DLANES:
            bests, choices = splat_d(-1), splat_d(low)
            while start + DLANES <= high:
                gaps = splat_d(layer.sums[end]) - load_d(layer.sums + start)
                values = max_d(splat_d(layer.weights[end]) - load_d(layer.weights + start), splat_d(lightest))
                values, places = load_d(layer.before + start) + gaps * gaps / values, splat_d(start) + load_d(lanes)
                choices, bests = where_less_d(bests, values, places, choices), max_d(bests, values)
                start += DLANES
            best = greatest(bests)
            choice = <Py_ssize_t>least(where_less_d(bests, splat_d(best), splat_d(high), choices))
        while start <= high:
            gap = layer.sums[end] - layer.sums[start]
            value = layer.before[start] + gap * gap / max(layer.weights[end] - layer.weights[start], lightest)
            choice = start if value > best else choice
            best = max(best, value)
            start += 1
        layer.best[end], layer.starts[end] = best, <int>choice


def split_line(weights, sums, Py_ssize_t k, threads):
    """Given running sums of w and wx, entry [j, m] is where the last of the best j + 1 runs of m numbers starts."""
    cdef Team team = Team(threads)
    cdef Py_ssize_t j, n = len(weights) - 1
    table, best = np.zeros((k, n + 1), "i"), np.zeros((2, n + 1))
    best[0, 1:] = sums[1:] ** 2 / weights[1:]
    cdef int* starts = <int*>address(table)
    cdef double* values = <double*>address(best)
    cdef Layer layer
    layer.weights, layer.sums, layer.n = <double*>address(weights), <double*>address(sums), n
    with nogil:
        for j in range(1, k):
            layer.before, layer.best = values + (j + 1) % 2 * (n + 1), values + j % 2 * (n + 1)
            layer.starts_before, layer.starts, layer.step = starts + (j - 1) * (n + 1), starts + j * (n + 1), 1
            while 2 * layer.step <= n:
                layer.step *= 2
            while layer.step:
                team.run(fill_ends, &layer, n // (2 * layer.step * ENDS_PER_TASK) + 1, team.threads)
                layer.step //= 2
    team.check()
    return table
