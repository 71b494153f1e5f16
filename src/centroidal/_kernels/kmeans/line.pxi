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
    cdef Py_ssize_t i, end, part, start, low, high
    cdef double lightest = 1e-14 * layer.weights[layer.n]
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
        # Most ranges are short. One masked vector for each keeps the branches predictable.
        bests, choices = splat_d(-1), splat_d(low)
        for part in range((high - low) // DLANES + 1):
            start = low + part * DLANES
            gaps, places = splat_d(layer.sums[end]) - load_d(layer.sums + start), splat_d(start) + load_d(lanes)
            values = max_d(splat_d(layer.weights[end]) - load_d(layer.weights + start), splat_d(lightest))
            values = where_less_d(splat_d(high), places, bests, load_d(layer.before + start) + gaps * gaps / values)
            choices, bests = where_less_d(bests, values, places, choices), max_d(bests, values)
        layer.best[end] = greatest(bests)
        layer.starts[end] = <int>least(where_less_d(bests, splat_d(layer.best[end]), splat_d(high), choices))


cdef void list_distinct(Line line, const double* values, const double* weights, Py_ssize_t count) noexcept nogil:
    cdef Py_ssize_t i, n = 0
    cdef double weight
    for i in range(count):
        weight = weights[i] if weights else 1
        if n and values[i] == line.values[n - 1]:
            line.masses[n - 1] = line.masses[n - 1] + weight
        elif weight > 0:
            line.values[n], line.masses[n] = values[i], weight
            n += 1
    line.n = n


@cython.final
cdef class Line:
    """The distinct values of one column. One table of splits serves many k."""

    cdef readonly Py_ssize_t n
    cdef Team team
    cdef Arena arena
    cdef double* values
    cdef double* masses
    cdef double* weights  # running sums, as in Layer
    cdef double* sums
    cdef double* best
    cdef int* starts  # [layer][end]: where the last of the best layer + 1 runs before `end` starts
    cdef Py_ssize_t layers  # how many are filled
    cdef double bound  # the cost by which their gaps were shortened, or 0 if none were
    cdef double* gaps  # negated, the widest first

    def __init__(self, values, weights, threads):
        """From sorted float64 values, and their weights (at most 1) or None."""
        cdef Py_ssize_t count = len(values)
        cdef const double* sorted_values = <double*>address(values)
        cdef const double* sorted_weights = <double*>(NULL if weights is None else address(weights))
        self.team, self.arena = Team(threads), Arena()
        self.values = <double*>self.arena.empty(2 * count, sizeof(double))
        self.masses = self.values + count
        with nogil:
            list_distinct(self, sorted_values, sorted_weights, count)
        self.weights = <double*>self.arena.empty(4 * (self.n + 1), sizeof(double))
        self.sums, self.best = self.weights + self.n + 1, self.weights + 2 * (self.n + 1)

    cdef double mean(self, Py_ssize_t start, Py_ssize_t stop) noexcept nogil:
        cdef double weight = 0, offset = 0
        cdef Py_ssize_t i
        for i in range(start, stop):
            weight += self.masses[i]
            offset += self.masses[i] * (self.values[i] - self.values[start])
        return self.values[start] + offset / weight

    cdef double cost_between_gaps(self, Py_ssize_t k) noexcept nogil:
        """The cost of cutting at the widest gaps, into at most k runs."""
        cdef Py_ssize_t i, j, start = 0
        cdef double mean, cost = 0
        for i in range(1, self.n + 1):
            if i == self.n or self.values[i - 1] - self.values[i] < self.gaps[k - 1]:
                mean = self.mean(start, i)
                for j in range(start, i):
                    cost += self.masses[j] * (self.values[j] - mean) * (self.values[j] - mean)
                start = i
        return cost

    cdef bint accumulate(self, double bound) noexcept nogil:
        """Make the running sums, with gaps shortened where they are so wide that digits would be lost.

        Spanning a gap g between weights a and b costs at least g²ab/(a + b). Once that exceeds the `bound`,
        a cost that k clusters reach, no best cluster spans it, whatever its width. Returns whether any did.
        """
        cdef Py_ssize_t i
        cdef double gap, lighter, place = 0, middle = 0, weight = 0, moment = 0, limit = 8 * bound
        cdef bint shortened = False
        self.weights[0] = self.sums[0] = 0
        for i in range(self.n):
            if i:
                gap, lighter = self.values[i] - self.values[i - 1], min(self.masses[i], self.masses[i - 1])
                if gap * gap * lighter > limit > 0:
                    gap, shortened = sqrt(limit / lighter), True
                place += gap
            weight += self.masses[i]
            middle += self.masses[i] * place
            self.sums[i + 1], self.weights[i + 1] = place, weight
        middle, place = middle / weight, 1 / place
        for i in range(self.n):
            moment += self.masses[i] * (self.sums[i + 1] - middle) * place
            self.sums[i + 1], self.best[i + 1] = moment, moment * moment / self.weights[i + 1]
        self.best[0], self.layers = 0, 1
        return shortened

    cdef void add_layer(self, bint whole) noexcept nogil:
        """Fill in the next layer, or only its last entry, which is all that the last run needs."""
        cdef Py_ssize_t j = self.layers, size = self.n + 1
        cdef Layer layer = Layer(
            self.weights, self.sums, self.best + (j + 1) % 2 * size, self.best + j % 2 * size, self.starts + j * size,
            self.starts + (j - 1) * size, self.n, self.n,
        )
        layer.best[0] = 0
        if whole:
            layer.step = 1
            while 2 * layer.step <= self.n:
                layer.step *= 2
        while layer.step:
            self.team.run(fill_ends, &layer, self.n // (2 * layer.step * ENDS_PER_TASK) + 1, self.team.threads)
            layer.step = layer.step // 2 if whole else 0
        self.layers += whole

    def centers(self, Py_ssize_t k, Py_ssize_t largest_k):
        """The best k centres, where 1 < k ≤ largest_k < n. Calls must come with k rising."""
        cdef Py_ssize_t j, start, stop = self.n
        cdef double bound
        if self.starts == NULL:
            self.starts = <int*>self.arena.zeros(largest_k, (self.n + 1) * sizeof(int))
            self.gaps = <double*>self.arena.empty(largest_k, sizeof(double))
            with nogil:
                for j in range(self.n - 1):
                    self.best[j] = self.values[j] - self.values[j + 1]
                partial_sort(self.best, self.best + largest_k, self.best + self.n - 1)
                memcpy(self.gaps, self.best, largest_k * sizeof(double))
                # A smaller k may have to span a gap that was shortened.
                if self.accumulate(self.cost_between_gaps(largest_k)) and k < largest_k:
                    self.bound = INFINITY
        out = np.empty((k, 1))
        cdef double* means = <double*>address(out)
        with nogil:
            # A bound for one k holds for any larger, and is renewed only once it has grown loose.
            bound = self.cost_between_gaps(k) if self.bound else 0
            if 16 * bound < self.bound:
                self.bound = bound
                self.accumulate(bound)
            while self.layers < k - 1 and not self.team.stopped():
                self.add_layer(True)
            self.add_layer(False)
            for j in range(k - 1, -1, -1):
                start = self.starts[j * (self.n + 1) + stop]
                means[j] = self.mean(start, stop) if start < stop else self.values[0]
                stop = start
        self.team.check()
        return out
