# The centres as the screen reads them: in groups of near neighbours, packed into panels.
#
# A key is a score with its low bits replaced by the centre's place in its group, so that one integer
# minimum finds both. Negative scores sort the wrong way among themselves, but two of them leave a row in
# doubt anyway.

cdef int NO_KEY = 0x7f000000
cdef float UP = 1 + 2.0 ** -21  # these cover the roundings of the step that they follow
cdef float DOWN = 1 - 2.0 ** -21


cdef inline LeastTwo least_two_keys(const float* scores, int count, int panels, int place_mask) noexcept nogil:
    """Lane r gets the two least keys of row r."""
    cdef LeastTwo[LANES] rows
    cdef LeastTwo[4] kept
    cdef vi key, place, score_mask = splat_i(~place_mask)
    cdef Py_ssize_t r, four, p, step = panels * LANES
    if panels == 1:
        for r in range(LANES):
            rows[r].first, rows[r].second = load_i(scores + r * LANES) & score_mask | iota(), splat_i(NO_KEY)
        return fold_least_two(rows)
    for four in range(LANES // 4):
        place = iota()
        for r in range(4):
            kept[r].first = load_i(scores + (4 * four + r) * step) & score_mask | place
            kept[r].second = splat_i(NO_KEY)
        for p in range(1, panels if 4 * four < count else 0):
            place = place + splat_i(LANES)
            for r in range(4):
                key = load_i(scores + (4 * four + r) * step + p * LANES) & score_mask | place
                kept[r].second = min_i(kept[r].second, max_i(kept[r].first, key))
                kept[r].first = min_i(kept[r].first, key)
        for r in range(4):
            rows[4 * four + r].first, rows[4 * four + r].second = kept[r].first, kept[r].second
    return fold_least_two(rows)


cdef inline float score_in(int key) noexcept nogil:
    cdef float score
    memcpy(&score, &key, sizeof(float))
    return max(score, <float>0)


cdef void pack_stale_panel(void* panels, Py_ssize_t index, int worker) noexcept nogil:
    (<Panels>panels).pack((<Panels>panels).stale[index], worker)


@cython.final
cdef class Panels:
    cdef ScreenedPoints points
    cdef Centers centers
    cdef Arena arena
    cdef int threads, groups, group_size, place_mask
    cdef Packer* packers
    cdef Packed packed
    cdef float ratio  # r, the rows' share of the error
    cdef int* members  # slot → centre
    cdef int* slots  # centre → slot
    cdef int* group_of  # centre → group
    cdef float* drift  # centre → how far it moved, rounded up
    cdef float* group_drift
    cdef float* near_drift  # centre → the most that any other centre moved, leaving out distant ones
    cdef float* distant  # centre → how far away the nearest of those left out is, rounded down
    cdef int* stale
    cdef Keyed* keyed
    cdef double* halves

    def __init__(self, ScreenedPoints points, Centers centers, int threads, int group_size):
        cdef Arena arena = Arena()
        cdef Py_ssize_t k = centers.k, slots = round_up(k, LANES)
        self.points, self.centers, self.threads, self.arena = points, centers, threads, arena
        self.group_size, self.groups, self.place_mask = group_size, (k + group_size - 1) // group_size, LANES - 1
        while self.place_mask < group_size - 1:
            self.place_mask = 2 * self.place_mask + 1
        self.packers = points.new_packers(arena, threads)
        self.packed.words = <int*>arena.zeros(slots, points.center_words * sizeof(int))
        self.packed.measures, self.packed.panels = new_measures(arena, slots), slots // LANES
        add_terms(&self.packed, arena, slots)
        self.members = <int*>arena.zeros(slots, sizeof(int))
        self.slots, self.group_of = <int*>arena.empty(k, sizeof(int)), <int*>arena.empty(k, sizeof(int))
        self.drift = <float*>arena.empty(3 * k + self.groups, sizeof(float))
        self.near_drift, self.distant, self.group_drift = self.drift + k, self.drift + 2 * k, self.drift + 3 * k
        self.stale = <int*>arena.empty(slots // LANES, sizeof(int))
        self.keyed = <Keyed*>arena.empty(k, sizeof(Keyed))
        self.halves = <double*>arena.empty(2 * centers.width if self.groups > 1 else 0, sizeof(double))

    cdef inline int panels_in(self, int group) noexcept nogil:
        return <int>(min(self.group_size, self.centers.k - group * self.group_size) + LANES - 1) // LANES

    cdef void regroup(self, int rounds) noexcept nogil:
        cdef int slot, k = <int>self.centers.k
        for slot in range(k):
            self.keyed[slot].second = slot
        if rounds:
            split_into_groups(self.centers, self.keyed, k, self.group_size, rounds, self.halves)
        for slot in range(k):
            self.seat(self.keyed[slot].second, slot)

    cdef inline void seat(self, int center, int slot) noexcept nogil:
        self.members[slot], self.slots[center], self.group_of[center] = center, slot, slot // self.group_size

    cdef void refresh(self, bint everything) noexcept nogil:
        """Note how far the centres have drifted, and repack the panels that changed."""
        cdef int slot, center, group, stale = 0
        cdef double drift, lengths2 = 0
        memset(self.group_drift, 0, self.groups * sizeof(float))
        for slot in range(self.centers.k):
            center = self.members[slot]
            drift, group = self.centers.drift[center], self.group_of[center]
            self.drift[center] = <float>min(drift * self.points.frame.unit * UP + UNDERFLOW, 1e30) if drift else 0
            self.group_drift[group] = max(self.group_drift[group], self.drift[center])
            if (drift or everything) and (stale == 0 or self.stale[stale - 1] != slot // LANES):
                self.stale[stale] = slot // LANES
                stale += 1
        self.points.team.run(
            pack_stale_panel, <void*>self, stale, self.threads if stale * self.centers.d > 1024 else 1
        )
        for slot in range(self.centers.k):
            lengths2 += min(self.packed.measures.length2[slot], self.points.frame.typical)
        self.ratio = <float>max(1 / 64.0, sqrt(lengths2 / (self.centers.k * self.points.frame.typical)))
        set_terms(self.packed, self.centers.k, self.points.rounding, UP / self.ratio)
        for slot in range(self.centers.k, self.packed.panels * LANES):
            self.packed.base[slot] = NO_CENTER

    cdef Packed fetch(self, Py_ssize_t block, const int* listed, int count, int worker) noexcept nogil:
        """A block in which at least the listed rows are ready to be scored."""
        cdef Packed rows = self.points.fetch(block, listed, count, &self.packers[worker])
        set_terms(rows, self.points.rows_in(block), self.points.rounding, self.ratio)
        return rows

    cdef bint excuse_distant_drift(self) noexcept nogil:
        """With heavy tails, the centres that move most are far from most rows. Returns whether that is so here."""
        cdef int center, other, rank, k = <int>self.centers.k, movers = min(k, 24), helped = 0
        cdef double squares, nearest
        for center in range(k):
            self.keyed[center].first, self.keyed[center].second = -self.drift[center], center
        partial_sort(self.keyed, self.keyed + movers, self.keyed + k)
        for center in range(k):
            nearest = INFINITY
            for rank in range(movers):
                other = self.keyed[rank].second
                self.near_drift[center] = self.drift[other]
                if self.drift[other] == 0 or rank == movers - 1:
                    break
                if other != center:
                    squares = squares_between(self.centers.at(center), self.centers.at(other), 1, self.centers.width)
                    if squares <= 25 * self.centers.spread[center]:
                        break
                    nearest = min(nearest, squares)
            self.distant[center] = <float>min(sqrt(nearest) * self.points.frame.unit * DOWN, 1e30)
            helped += nearest < INFINITY
        return helped > k // 8

    cdef void pack(self, Py_ssize_t panel, int worker) noexcept nogil:
        cdef int count = <int>min(LANES, self.centers.k - panel * LANES)
        self.points.pack_panel(
            self.centers, self.members + panel * LANES, count, self.packed, panel, &self.packers[worker]
        )

    cdef inline void score(
        self, const Packed* rows, const int* listed, int count, int group, float* scores
    ) noexcept nogil:
        self.points.score(
            rows, listed, count, &self.packed, group * (self.group_size // LANES), self.panels_in(group), scores
        )

    cdef void scan(
        self, const Packed* rows, const int* listed, int count, int group, int* first, int* second, float* scores,
        bint cold,
    ) noexcept nogil:
        """Write each listed row's two least keys in a group to first[row] and second[row]."""
        cdef int batch, start, size, i, panels = self.panels_in(group)
        cdef int[LANES] firsts, seconds
        cdef LeastTwo keys
        for batch in range((count + LANES - 1) // LANES):
            start = batch * LANES
            size = min(LANES, count - start)
            self.score(rows, listed + start, count - start if cold else size, group, scores)
            keys = least_two_keys(scores, size, panels, self.place_mask)
            if size == LANES and listed[start + LANES - 1] - listed[start] == LANES - 1:
                store_i(first + listed[start], keys.first)
                store_i(second + listed[start], keys.second)
                continue
            store_i(firsts, keys.first)
            store_i(seconds, keys.second)
            for i in range(size):
                first[listed[start + i]], second[listed[start + i]] = firsts[i], seconds[i]
