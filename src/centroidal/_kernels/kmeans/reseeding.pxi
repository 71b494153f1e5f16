# Rows for empty clusters to move to: those farthest from the mean of their own cluster, or random ones.
# Rows of no weight, rows that already sit on a centre and repeats of a chosen row do not qualify.


cdef struct Offer:
    double key  # higher is better
    Py_ssize_t row


cdef struct Keying:
    void* partition
    double* keys
    uint64_t salt


cdef void key_block(void* context, Py_ssize_t block, int worker) noexcept nogil:
    key_rows(<Partition>(<Keying*>context).partition, <Keying*>context, block, worker)


cdef void key_rows(Partition partition, Keying* job, Py_ssize_t block, int worker) noexcept nogil:
    cdef Py_ssize_t first = block * partition.points.block
    cdef int i, count = partition.points.rows_in(block)
    cdef Cursor* cursor = walk(partition.cursors + worker * CURSOR_STEP, first, ALL_ROWS, count)
    cdef const Point* point
    cdef double key
    cdef uint64_t bits
    for i in range(count):
        point = partition.points.point(cursor, i)
        key = partition.centers.distance(point, partition.labels[first + i])
        # Keeping 24 bits makes rows that tie but for rounding, as the two of a pair do, tie outright.
        memcpy(&bits, &key, 8)
        bits = (bits + (1 << 28)) >> 29 << 29
        memcpy(&key, &bits, 8)
        if weight_of(partition.points.rows, first + i) == 0 or (partition.spherical and is_zero(point)):
            key = 0
        elif key > 0 and partition.policy == RANDOM_ROW:
            # Hashing the distance gives repeats one key, whatever the order or the chunking of the rows.
            bits ^= job.salt
            key = 1 + uniform(&bits)
        job.keys[first + i] = key


cdef bint same_rows(Partition partition, Py_ssize_t a, Py_ssize_t b) noexcept nogil:
    partition.points.copy_row(a, partition.spare)
    cdef const Point* point = partition.points.single(partition.cursors, b)
    add_point(partition.spare, point, -1)
    cdef Point gap = Point(partition.spare, NULL, partition.width)
    return is_zero(&gap)


cdef inline bint outranks(Points points, Offer a, Offer b) noexcept nogil:
    return a.key > b.key or (a.key == b.key and points.origin(a.row) < points.origin(b.row))


cdef int find_offers(Partition partition, Offer* offers, int wanted) noexcept nogil:
    """List the best rows, best first, and return how many there are. Ties go to the earliest row."""
    cdef Keying job = Keying(<void*>partition, NULL, next_random(&partition.random))
    cdef Py_ssize_t row
    cdef int i, end, found = 0
    cdef Offer offer
    job.keys = <double*>malloc(partition.points.n * sizeof(double))
    if job.keys == NULL:
        partition.team.fail(NO_MEMORY)
        return 0
    partition.team.run(key_block, &job, partition.points.blocks, partition.threads)
    for row in range(0 if partition.team.stopped() else partition.points.n):
        offer = Offer(job.keys[row], row)
        if row % 4096 == 4095 and partition.team.stopped():
            break
        if not offer.key > 0 or (found == wanted and not outranks(partition.points, offer, offers[found - 1])):
            continue
        # The new row displaces a repeat of itself if there is one, and otherwise the last in line.
        end, i = min(found, wanted - 1), found - 1
        while i >= 0 and offers[i].key <= offer.key:
            if offers[i].key == offer.key and same_rows(partition, row, offers[i].row):
                end = i if outranks(partition.points, offer, offers[i]) else -1
                break
            i -= 1
        if end < 0:
            continue
        found = max(found, end + 1)
        while end > 0 and outranks(partition.points, offer, offers[end - 1]):
            offers[end] = offers[end - 1]
            end -= 1
        offers[end] = offer
    free(job.keys)
    return found
