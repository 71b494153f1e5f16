# Labels for a few rows, against centres that are read where they lie: packing them would cost more than it saves.
#
# Squared differences are summed in float32. Rounding the coordinates moves a distance by at most 2⁻²⁴ (|x| + |c|),
# where |c| ≤ |x| + the distance, and the sum is off by less than (d + 2) 2⁻²⁴ of itself. The centres that may be
# nearest in spite of that are measured in float64.

cdef enum:
    MOST_CANDIDATES = 16  # with more, another route is quicker


cdef inline vf squares_to_each(
    const float* point, const float** vectors, Py_ssize_t d, const float* ahead
) noexcept nogil:
    """From a padded point to LANES vectors. As many values are fetched from `ahead`, unless that is NULL."""
    cdef vf[LANES] sums
    cdef vf value, gap
    cdef Py_ssize_t v, c, whole = d // LANES
    value = load_f(point + whole * LANES) if d % LANES else splat_f(0)
    for c in range(LANES):
        gap = value - first_f(vectors[c] + whole * LANES, d % LANES) if d % LANES else value
        sums[c] = gap * gap
    for v in range(whole):
        value = load_f(point + v * LANES)
        for c in range(LANES):
            if ahead:
                prefetch(ahead + (v * LANES + c) * LANES)
            gap = value - load_f(vectors[c] + v * LANES)
            sums[c] = fma_f(gap, gap, sums[c])
    return fold_sums(sums)


cdef void measure_panel(void* job, Py_ssize_t panel, int worker) noexcept nogil:
    (<FewRows>job).measure(panel, worker)


@cython.final
cdef class FewRows:
    cdef Rows rows, centers
    cdef Arena arena
    cdef Frame frame  # the first centre is the origin, unless the centres lie ready as float32
    cdef bint in_place
    cdef Py_ssize_t width, slots
    cdef double* points
    cdef float* narrowed
    cdef float* squares  # [row][centre]
    cdef double* scratch  # for each worker: a centre in float64, and LANES of them in float32

    cdef bint label(self, Rows rows, Rows centers, Team team, int* labels) except -1:
        """Returns False, for another route to decide, if there are many near ties or an unusable value."""
        cdef Py_ssize_t i, width = round_up(rows.d, LANES), panels = (centers.n + LANES - 1) // LANES
        cdef int threads = <int>min(team.threads, panels)
        cdef bint settled = True
        self.rows, self.centers, self.arena, self.width, self.slots = rows, centers, Arena(), width, panels * LANES
        self.in_place = centers.single and rows_are_contiguous(centers)
        self.in_place &= not (is_mapped(centers) or centers.values.irregular)
        self.points = <double*>self.arena.zeros(rows.n + 1, width * sizeof(double))
        self.narrowed = <float*>self.arena.empty(rows.n, (width + self.slots) * sizeof(float))
        self.squares = self.narrowed + rows.n * width
        self.scratch = <double*>self.arena.empty(threads, (1 + DLANES) * width * sizeof(double))
        self.frame = Frame(self.points + rows.n * width, NULL, 1, 1)
        with nogil:
            load_rows(rows, 0, rows.n, self.points, width, 1)
            if not self.in_place:
                load_rows(centers, 0, 1, self.frame.shift, width, 1)
            for i in range(rows.n):
                self.narrow_into(self.points + i * width, self.narrowed + i * width)
            team.run(measure_panel, <void*>self, panels, threads)
            for i in range(0 if team.stopped() else rows.n):
                labels[i] = self.nearest(i)
                settled &= labels[i] >= 0
        team.check()
        return settled and all_usable(self.points, rows.n * width)

    cdef inline void narrow_into(self, const double* vector, float* out) noexcept nogil:
        cdef Frame frame = self.frame
        cdef Py_ssize_t v, d = self.rows.d
        for v in range(self.width // LANES):
            store_f(out + v * LANES, framed(frame, vector, v * LANES, d, layout.FLOAT64))

    cdef void measure(self, Py_ssize_t panel, int worker) noexcept nogil:
        cdef Py_ssize_t i, c, j, width = self.width
        cdef double* loaded = self.scratch + worker * (1 + DLANES) * width
        cdef const float* vectors[LANES]
        cdef const char* source
        for c in range(LANES):
            j = panel * LANES + c
            source = self.centers.values.data + j * self.centers.row_stride
            if j >= self.centers.n:
                vectors[c] = vectors[0]
            elif self.in_place:
                vectors[c] = <const float*>source
            else:
                vectors[c] = <float*>(loaded + width) + c * width
                if self.centers.columns or not lies_ready(self.centers, self.frame, &self.centers.values):
                    load_rows(self.centers, j, 1, loaded, width, 1)
                    source = <char*>loaded
                self.narrow_into(<const double*>source, <float*>vectors[c])
        cdef float* out = self.squares + panel * LANES
        store_f(out, squares_to_each(self.narrowed, vectors, self.rows.d, vectors[LANES - 1] + self.rows.d))
        for i in range(1, self.rows.n):
            store_f(out + i * self.slots, squares_to_each(self.narrowed + i * width, vectors, self.rows.d, NULL))

    cdef int nearest(self, Py_ssize_t row) noexcept nogil:
        """Or -1."""
        cdef const float* squares = self.squares + row * self.slots
        cdef const double* point = self.points + row * self.width
        cdef Py_ssize_t v, d = self.rows.d
        cdef vf lowest = splat_f(NO_CENTER)
        cdef int[MOST_CANDIDATES + LANES] candidates
        cdef int i, count = 0, best = -1
        cdef unsigned beaten
        for v in range(self.slots // LANES):
            lowest = min_f(load_f(squares + v * LANES), lowest)
        cdef double length = sqrt(squares_between(point, self.frame.shift, 1, self.width))
        cdef double reach = sqrt(least(min_d(low_half(lowest), high_half(lowest)))) * (1 + (d + 16) * ROUNDING)
        reach += 4 * ROUNDING * length + sqrt(d * UNDERFLOW)
        cdef vf ceiling = splat_f(<float>(reach * reach * (1 + ROUNDING)) if reach < 1e18 else INFINITY)
        for v in range(self.slots // LANES):
            # A sum that overflowed, or is not a number, beats nothing and is beaten by nothing.
            beaten = at_most_f(ceiling, load_f(squares + v * LANES))
            beaten &= at_most_f(load_f(squares + v * LANES), splat_f(NO_CENTER))
            count += list_bits(
                candidates + count, ~beaten & (1u << min(LANES, self.centers.n - v * LANES)) - 1, <int>(v * LANES)
            )
            if count > MOST_CANDIDATES:
                return -1
        if count == 1 and squares[candidates[0]] < NO_CENTER:
            return candidates[0]
        cdef double distance, least_distance = INFINITY
        for i in range(count):
            load_rows(self.centers, candidates[i], 1, self.scratch, self.width, 1)
            if not all_usable(self.scratch, d):
                return -1
            distance = ordered_squares(point, self.scratch, d)
            if distance < least_distance:
                least_distance, best = distance, candidates[i]
        return best
