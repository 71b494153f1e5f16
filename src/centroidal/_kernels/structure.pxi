# The index arrays of a sparse matrix, which users can edit and so cannot be trusted.

ctypedef fused Index:
    int32_t
    int64_t

cdef enum:
    STRETCH = 1 << 16


cdef outside(Py_ssize_t size):
    return ValueError(f"the sparse matrix is malformed: it has an index outside 0 to {size - 1}")


cdef inline Py_ssize_t read_index(Strip strip, Py_ssize_t i) noexcept nogil:
    cdef const char* item = strip.data + i * strip.stride
    return (<const int32_t*>item)[0] if strip.size == 4 else (<const int64_t*>item)[0]


cdef inline bint interrupted(Team team, Py_ssize_t i) noexcept nogil:
    # Often, since each step of a loop may touch a fresh huge page.
    return i & 255 == 255 and team.stopped()


cdef Py_ssize_t longest_step(const Index* starts, Py_ssize_t lines, Team team) noexcept nogil:
    cdef Py_ssize_t part, i
    cdef Index falls = 0, longest = 0
    for part in range((lines + STRETCH - 1) // STRETCH):
        if team.stopped():
            break
        for i in range(part * STRETCH, min(lines, (part + 1) * STRETCH)):
            falls |= starts[i + 1] < starts[i]
            longest = max(longest, <Index>(<uint64_t>starts[i + 1] - <uint64_t>starts[i]))  # unsigned may wrap
    return -1 if falls else longest


cdef Py_ssize_t longest_line(Strip starts, Py_ssize_t lines) except? -1:
    """The most entries in a row of CSR or a column of CSC, or -1 if the contiguous `starts` ever fall."""
    cdef Team team = Team(1)
    cdef Py_ssize_t longest
    with nogil:
        if starts.size == 4:
            longest = longest_step(<const int32_t*>starts.data, lines, team)
        else:
            longest = longest_step(<const int64_t*>starts.data, lines, team)
    team.check()
    return longest


cdef Py_ssize_t count_descents(
    Strip starts, Py_ssize_t lines, const Index* indices, Py_ssize_t width, Team team
) noexcept nogil:
    """How many indices fail to exceed the one before them in their line, or -1 if any is out of range."""
    cdef Py_ssize_t i, part, first, descents = 0, count = read_index(starts, lines)
    cdef Index last = <Index>min(width - 1, INT32_MAX if Index is int32_t else INT64_MAX)
    cdef Index stray = count > 0 and not 0 <= indices[0] <= last, found
    for part in range((count + STRETCH - 1) // STRETCH):
        if team.stopped():
            break
        found = 0
        for i in range(part * STRETCH + 1, min(count, (part + 1) * STRETCH + 1)):
            stray |= (indices[i] < 0) | (indices[i] > last)
            found += indices[i] <= indices[i - 1]
        descents += found
    for i in range(lines):
        if interrupted(team, i):
            break
        first = read_index(starts, i)
        if 0 < first < read_index(starts, i + 1):
            descents -= indices[first] <= indices[first - 1]
    return -1 if stray else descents


def is_canonical(indptr, indices, Py_ssize_t stored, Py_ssize_t lines, Py_ssize_t width):
    """Whether each line's indices rise strictly. The arrays are contiguous int32 or int64."""
    cdef Strip starts = last_axis(indptr), found = last_axis(indices)
    cdef Team team = Team(1)
    cdef Py_ssize_t descents
    if len(indptr) != lines + 1 or read_index(starts, 0) or read_index(starts, lines) > stored or (
        longest_line(starts, lines) < 0
    ):
        raise ValueError("the sparse matrix is malformed: indptr does not describe its entries")
    with nogil:
        if found.size == 4:
            descents = count_descents(starts, lines, <const int32_t*>found.data, width, team)
        else:
            descents = count_descents(starts, lines, <const int64_t*>found.data, width, team)
    team.check()
    if descents < 0:
        raise outside(width)
    return descents == 0
