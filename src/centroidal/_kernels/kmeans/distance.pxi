# Float64 arithmetic between one row and one vector. Dense and sparse rows part ways only here.

cdef enum:
    NARROW = 4  # up to this many columns a scalar loop beats a padded vector

cdef double CANCELLED = 0.01  # a sparse row's squared distance below this share of |c|² has lost too many digits


cdef struct Point:
    # A dense row is padded with zeros to `count` values and has no columns.
    double* values
    Py_ssize_t* columns
    Py_ssize_t count


cdef inline Py_ssize_t padded_width(Py_ssize_t d) noexcept nogil:
    return d if d <= NARROW else round_up(d, LANES)


cdef inline double ordered_squares(const double* a, const double* b, Py_ssize_t width) noexcept nogil:
    """The distance by definition: squared differences, added from the first column to the last."""
    cdef double squares = 0
    cdef Py_ssize_t i
    for i in range(width):
        squares += (a[i] - b[i]) * (a[i] - b[i])
    return squares


cdef inline double squares_between(const double* a, const double* b, double factor, Py_ssize_t width) noexcept nogil:
    """|a - factor · b|², added in any order."""
    cdef Py_ssize_t i, half
    cdef double squares = 0
    cdef vd gap
    cdef vd[2] sums
    if width <= NARROW:
        for i in range(NARROW):
            if i < width:
                squares += (a[i] - factor * b[i]) * (a[i] - factor * b[i])
        return squares
    sums[0] = sums[1] = splat_d(0)
    for i in range(width // LANES):
        for half in range(2):
            gap = load_d(a + i * LANES + half * DLANES) - splat_d(factor) * load_d(b + i * LANES + half * DLANES)
            sums[half] = fma_d(gap, gap, sums[half])
    return total(sums[0] + sums[1])


cdef inline double squared_length(const double* a, Py_ssize_t width) noexcept nogil:
    return squares_between(a, a, 0, width)


cdef inline void add_scaled(double* sums, const double* values, double weight, Py_ssize_t width) noexcept nogil:
    cdef Py_ssize_t i
    if width <= NARROW:
        for i in range(NARROW):
            if i < width:
                sums[i] += weight * values[i]
    else:
        for i in range(width // DLANES):
            store_d(sums + i * DLANES, load_d(sums + i * DLANES) + splat_d(weight) * load_d(values + i * DLANES))


cdef inline void add_point(double* sums, const Point* point, double weight) noexcept nogil:
    cdef Py_ssize_t i
    if point.columns == NULL:
        add_scaled(sums, point.values, weight, point.count)
    else:
        for i in range(point.count):
            sums[point.columns[i]] += weight * point.values[i]


cdef inline double distance_to_scaled(
    const Point* point, const double* vector, double factor, double length2
) noexcept nogil:
    """|x - factor · v|². A sparse row also needs |v|², and may lose digits of that size."""
    cdef Py_ssize_t i
    cdef double change = 0
    if point.columns == NULL:
        return squares_between(point.values, vector, factor, point.count)
    for i in range(point.count):
        change += point.values[i] * (point.values[i] - 2 * factor * vector[point.columns[i]])
    return factor * factor * length2 + change


cdef inline bint is_zero(const Point* point) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(point.count):
        if point.values[i] != 0:
            return False
    return True


@cython.final
cdef class Centers:
    """k padded float64 vectors, and how far each has moved since a finder last looked."""

    cdef Py_ssize_t k, d, width
    cdef double* values
    cdef double* drift
    cdef double* spread  # the mean squared distance of its rows, as a hint
    cdef double* welcome  # for ranking: the share of its squared distance that a row pays on joining
    cdef bint sparse
    cdef double* length2  # the rest is kept only for sparse rows
    cdef Py_ssize_t* support  # the non-zero columns of a centre that has few
    cdef Py_ssize_t* support_size
    cdef Py_ssize_t support_limit
    cdef Arena arena

    def __cinit__(self, Py_ssize_t k, Py_ssize_t d, bint sparse):
        self.k, self.d, self.width, self.sparse = k, d, padded_width(d), sparse
        self.arena = Arena()
        self.values = <double*>self.arena.zeros(k, self.width * sizeof(double))
        self.drift = <double*>self.arena.zeros(4 * k, sizeof(double))
        self.spread, self.welcome, self.length2 = self.drift + k, self.drift + 2 * k, self.drift + 3 * k
        if sparse:
            self.support_limit = d // 8 + 1
            self.support = <Py_ssize_t*>self.arena.empty(k, self.support_limit * sizeof(Py_ssize_t))
            self.support_size = <Py_ssize_t*>self.arena.zeros(k, sizeof(Py_ssize_t))

    cdef inline double* at(self, Py_ssize_t j) noexcept nogil:
        return self.values + j * self.width

    cdef inline void changed(self, Py_ssize_t j) noexcept nogil:
        """To be called after writing to a centre."""
        if self.sparse:
            self.index_support(j)

    cdef void index_support(self, Py_ssize_t j) noexcept nogil:
        cdef const double* center = self.at(j)
        cdef Py_ssize_t* support = self.support + j * self.support_limit
        cdef Py_ssize_t i, v, found = 0
        self.length2[j] = squared_length(center, self.width)
        for v in range((self.d + DLANES - 1) // DLANES):
            if at_most_d(abs_d(load_d(center + v * DLANES)), splat_d(0)) == (1 << DLANES) - 1:
                continue
            for i in range(v * DLANES, min((v + 1) * DLANES, self.d)):
                support[found] = i
                found += center[i] != 0
                if found == self.support_limit:
                    self.support_size[j] = found
                    return
        self.support_size[j] = found

    cdef int fill(self, Rows source) except -1:
        cdef Py_ssize_t j, first = 0, count
        while first < self.k:
            count = min(self.k - first, 1 + (1 << 20) // self.width)
            load_rows(source, first, count, self.at(first), self.width, 1)
            if not all_usable(self.at(first), count * self.width):
                raise ValueError(f"the centres (or init) must be finite and at most {LARGEST_VALUE:g} in size")
            for j in range(first, first + count):
                self.changed(j)
            first += count
            PyErr_CheckSignals()
        return 0

    cdef void copy_from(self, Centers other, Team team) noexcept nogil:
        cdef Py_ssize_t j
        for j in range(self.k):
            if j * self.width > 1 << 20 and team.stopped():
                return
            memcpy(self.at(j), other.at(j), self.width * sizeof(double))
            self.changed(j)

    cdef object to_array(self, bint single):
        cdef Py_ssize_t i, j
        array = np.empty((self.k, self.d), "f" if single else "d")
        cdef void* out = address(array)
        for j in range(self.k):
            PyErr_CheckSignals()
            if single:
                for i in range(self.d):
                    (<float*>out)[j * self.d + i] = <float>self.at(j)[i]
            else:
                memcpy(<double*>out + j * self.d, self.at(j), self.d * sizeof(double))
        return array

    cdef double ordered_distance(self, const Point* point, Py_ssize_t j) noexcept nogil:
        if point.columns == NULL:
            return ordered_squares(point.values, self.at(j), self.d)
        # Columns where both are zero add nothing, so skipping them keeps every bit.
        cdef const double* center = self.at(j)
        cdef bint listed = self.support_size[j] < self.support_limit
        cdef Py_ssize_t i, column, entry = 0
        cdef double gap, squares = 0
        for i in range(self.support_size[j] if listed else self.d):
            column = self.support[j * self.support_limit + i] if listed else i
            gap = center[column]
            while entry < point.count and point.columns[entry] <= column:
                if point.columns[entry] == column:
                    gap -= point.values[entry]
                else:
                    squares += point.values[entry] * point.values[entry]
                entry += 1
            squares += gap * gap
        for i in range(entry, point.count):
            squares += point.values[i] * point.values[i]
        return squares

    cdef inline double distance(self, const Point* point, Py_ssize_t j) noexcept nogil:
        """The squared distance, within rounding of the ordered one."""
        cdef double squares = distance_to_scaled(point, self.at(j), 1, self.length2[j])
        if point.columns != NULL and squares < CANCELLED * self.length2[j]:
            return self.ordered_distance(point, j)
        return squares
