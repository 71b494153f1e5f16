# Canonical CSR from entries in any order. SciPy's conversions cannot be interrupted.

# Integers come as unsigned, since they add alike whatever their sign.
ctypedef fused Value:
    uint8_t
    uint16_t
    uint32_t
    uint64_t
    float
    double
    long double

cdef enum:
    SHORT_BITS = 6
    SHORT = 1 << SHORT_BITS  # up to this many entries are sorted by counting the smaller ones
    CACHED_ENTRIES = 1 << 14
    RUN = 2048  # entries that are searched for repeats in one loop, whatever rows they are in


cdef void sort_short(Index* indices, Value* values, int count, Index low) noexcept nogil:
    cdef int32_t[SHORT] keys
    cdef Value[SHORT] held
    cdef int i, j, rank
    for i in range(count):
        keys[i], held[i] = <int32_t>(indices[i] - low) << SHORT_BITS | i, values[i]  # all distinct
    for i in range(count):
        rank = 0
        for j in range(count):
            rank += keys[j] < keys[i]
        indices[rank], values[rank] = low + (keys[i] >> SHORT_BITS), held[i]


cdef void sort_entries(
    Index* indices, Value* values, Py_ssize_t count, Index low, Index high, Team team
) noexcept nogil:
    """Sort entries whose indices lie from `low` to `high`, in place, by halving that range."""
    cdef Py_ssize_t i, split = 0
    cdef Index index, middle = low + (high - low) // 2
    if low == high or count < 2:
        return
    if count <= SHORT and high - low <= INT32_MAX >> SHORT_BITS:
        sort_short(indices, values, <int>count, low)
        return
    for i in range(count):
        if interrupted(team, i):
            return
        index = indices[i]
        indices[i], indices[split], values[i], values[split] = indices[split], index, values[split], values[i]
        split += index <= middle
    sort_entries(indices, values, split, low, middle, team)
    sort_entries(indices + split, values + split, count - split, <Index>(middle + 1), high, team)


cdef void sort_loaded(Py_ssize_t* columns, double* values, Py_ssize_t count, Py_ssize_t d, Team team) noexcept nogil:
    sort_entries[int64_t, double](<int64_t*>columns, values, count, 0, d - 1, team)


def has_repeats(const Index[::1] starts, const Index[::1] indices, Py_ssize_t width):
    """Whether any row of checked CSR arrays holds a column twice."""
    cdef Arena arena = Arena()
    cdef Index* seen_in = <Index*>arena.zeros(width, sizeof(Index))  # each column's latest row, counted from 1
    cdef Index[RUN] begun  # the row that starts at each entry of a run, or 0
    cdef Py_ssize_t run, i, first, size, row = 0, count = starts[starts.shape[0] - 1]
    cdef Index column, current = 0
    cdef bint repeats = False
    cdef Team team = Team(1)
    with nogil:
        for run in range((count + RUN - 1) // RUN):
            first, size = run * RUN, min(RUN, count - run * RUN)
            if repeats or team.stopped():
                break
            memset(begun, 0, size * sizeof(Index))
            while starts[row] < first + size:
                begun[starts[row] - first] = <Index>(row + 1)
                row += 1
            for i in range(size):
                current, column = max(current, begun[i]), indices[first + i]
                repeats |= seen_in[column] == current
                seen_in[column] = current
    team.check()
    return repeats


def tidy_rows(
    const Value[:] old_values, const Index[:] old_indices, const Index[:] old_starts,
    Value[::1] values, Index[::1] indices, Index[::1] starts, Py_ssize_t width, bint logical,
):
    """Copy CSR arrays, maybe onto themselves. Rows are sorted, and repeats added in their type as `toarray` does."""
    cdef Py_ssize_t row, i, first, stop = 0, start, end, kept = 0
    cdef Index previous
    cdef bint rising
    cdef Team team = Team(1)
    with nogil:
        for row in range(starts.shape[0] - 1):
            first, stop, start, previous, rising = stop, old_starts[row + 1], kept, -1, True
            for i in range(first, stop):
                if interrupted(team, i):
                    break
                rising, previous = rising & (old_indices[i] > previous), old_indices[i]
                if not 0 <= previous < width:
                    with gil:
                        raise outside(width)
                indices[kept], values[kept] = previous, old_values[i]
                kept += 1
            if not rising:
                sort_entries(&indices[start], &values[start], kept - start, <Index>0, <Index>(width - 1), team)
                end, kept = kept, start + 1
                for i in range(start + 1, end):
                    if interrupted(team, i):
                        break
                    if indices[i] != indices[kept - 1]:
                        indices[kept], values[kept] = indices[i], values[i]
                        kept += 1
                    elif not (logical and values[kept - 1]):
                        values[kept - 1] += values[i]
            starts[row + 1] = <Index>kept
            if team.failure or interrupted(team, row):
                break
    team.check()


def count_rows(const Index[:] rows, Index[::1] starts):
    """Make the zeroed `starts` the indptr for entries in these rows. Returns whether they are grouped already."""
    cdef Py_ssize_t i, run = 0, n = starts.shape[0] - 1
    cdef Index row = 0
    cdef bint grouped = True
    cdef Team team = Team(1)
    with nogil:
        for i in range(rows.shape[0]):
            if interrupted(team, i):
                break
            if rows[i] != row:
                starts[row + 1] += <Index>(i - run)
                grouped, row, run = grouped & (rows[i] > row), rows[i], i
                if not 0 <= row < n:
                    with gil:
                        raise outside(n)
        starts[row + 1] += <Index>(rows.shape[0] - run)
        for i in range(n):
            if interrupted(team, i):
                break
            starts[i + 1] += starts[i]
    team.check()
    return grouped


def group_by_row(
    const Value[:] old_values, const Index[:] rows, const Index[:] columns,
    Value[::1] values, Index[::1] indices, Index[::1] starts, Py_ssize_t width, bint compressed,
):
    """Place entries in the rows that `count_rows` made. If `compressed`, `columns` is the indptr of CSC."""
    cdef Py_ssize_t i, j, band, stop, limit, count = values.shape[0], n = starts.shape[0] - 1
    # Columns are read a band of rows at a time, so that the writes stay in cache.
    cdef Py_ssize_t bands = 1 + count // max(CACHED_ENTRIES, 128 * width)
    cdef Arena arena = Arena()
    cdef Index* done = <Index*>arena.zeros(width if compressed else 0, sizeof(Index))
    cdef Index* filled = <Index*>arena.zeros(n, sizeof(Index))
    cdef Index row, place
    cdef Team team = Team(1)
    with nogil:
        for i in range(0 if compressed else count):
            if interrupted(team, i):
                break
            row = rows[i]
            place = starts[row] + filled[row]
            filled[row], indices[place], values[place] = filled[row] + 1, columns[i], old_values[i]
        for band in range(bands if compressed else 0):
            limit = (band + 1) * (n // bands + 1)
            for j in range(width):
                if team.failure or interrupted(team, j):
                    break
                i, stop = columns[j] + done[j], columns[j + 1]
                while i < stop and rows[i] < limit and not interrupted(team, i):
                    row = rows[i]
                    place = starts[row] + filled[row]
                    filled[row], indices[place], values[place] = filled[row] + 1, <Index>j, old_values[i]
                    i += 1
                done[j] = <Index>(i - columns[j])
    team.check()
