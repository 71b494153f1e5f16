# Nearest centres by screening: skip what bounds rule out, score the rest in whole tiles, certify each
# winner, and recheck in float64 the rows that stay in doubt.
#
# Between passes a row keeps an upper bound on the distance to its own centre and, for each group, a lower
# bound on the distance to the group's other centres. By the triangle inequality each bound gives way by no
# more than the centres drift. A group is skipped only if its bound is strictly above the row's.

cdef enum:
    LONGEST_SCREEN_BLOCK = 512


cdef struct Workspace:
    # One worker's state for the block in hand, row by row.
    int[LONGEST_SCREEN_BLOCK] best  # the least key so far
    int[LONGEST_SCREEN_BLOCK] best_group
    int[LONGEST_SCREEN_BLOCK] runner  # the next key in the same group
    int[LONGEST_SCREEN_BLOCK] outsider  # the least key of any other group
    int[LONGEST_SCREEN_BLOCK] own_group  # -1 for an idle row
    float[LONGEST_SCREEN_BLOCK] own_bound
    int[LONGEST_SCREEN_BLOCK] first
    int[LONGEST_SCREEN_BLOCK] second
    int[LONGEST_SCREEN_BLOCK] found
    float[LONGEST_SCREEN_BLOCK] reach  # groups with a bound above this are skipped
    float[LONGEST_SCREEN_BLOCK] ceiling  # no score above this can be the nearest centre's
    Nearest[LONGEST_SCREEN_BLOCK] nearest
    int[LONGEST_SCREEN_BLOCK + LANES] active
    int[LONGEST_SCREEN_BLOCK + LANES] listed
    int[LONGEST_SCREEN_BLOCK + LANES] doubtful
    unsigned[LONGEST_SCREEN_BLOCK] lanes_active
    unsigned[LONGEST_SCREEN_BLOCK] lanes_listed
    Packed rows
    float* upper
    float* lower  # [group][row]
    float* scores
    float* welcome
    int count, vectors, worker
    int zero_label  # of a zero row in this pass, or -1 until one is met


cdef inline vf distance_below(vi keys, int place_mask) noexcept nogil:
    return sqrt_f(from_bits(max_i(keys & splat_i(~place_mask), splat_i(0)))) * splat_f(DOWN)


cdef Py_ssize_t group_size_for(ScreenedPoints points, Py_ssize_t k, bint repeated) noexcept:
    if not repeated:
        return min(round_up(k, LANES), 256)  # more would take too many bits of the score
    # A bound costs about a cycle each pass, and a row that is not skipped scores about three groups. Each of
    # those carries some 28 cycles of bookkeeping, which a smaller group would not repay.
    cdef double groups = min(sqrt(3 * (k / 16.0) * points.panel_cost), (k / 16.0) * points.panel_cost / 28 + 0.3)
    cdef Py_ssize_t count = max(1, <Py_ssize_t>min(groups, 1 + points.spare / (4.0 * points.n)))
    return min(round_up(k, LANES), round_up((k + count - 1) // count, BUNDLE * 16 if points.sparse else 16))


@cython.final
cdef class ScreenFinder(Finder):
    cdef ScreenedPoints points
    cdef Panels panels
    cdef Workspace** workspaces
    cdef float* upper  # both NULL if no bounds are kept
    cdef float* lower  # [block][group][row]
    cdef bint restarted, bounded, excusing

    def __init__(self, ScreenedPoints points, Centers centers, int threads, bint repeated):
        cdef Arena arena = Arena()
        cdef Workspace* work
        cdef int worker
        self.points, self.centers, self.threads, self.arena, self.restarted = points, centers, threads, arena, True
        self.panels = Panels(points, centers, threads, group_size_for(points, centers.k, repeated))
        if repeated:
            self.upper = <float*>arena.empty(points.blocks, points.block * sizeof(float))
            self.lower = <float*>arena.empty(points.blocks * self.panels.groups, points.block * sizeof(float))
        self.workspaces = <Workspace**>arena.empty(threads, sizeof(Workspace*))
        for worker in range(threads):
            work = self.workspaces[worker] = <Workspace*>arena.zeros(1, sizeof(Workspace))
            work.worker = worker
            work.scores = <float*>arena.zeros((LANES + 1) * self.panels.group_size, sizeof(float))
            work.welcome = work.scores + LANES * self.panels.group_size
            if not repeated:
                work.upper = <float*>arena.empty(points.block, sizeof(float))
                work.lower = <float*>arena.empty(self.panels.groups, points.block * sizeof(float))

    cdef void restart(self) noexcept nogil:
        self.restarted = True

    cdef void sync(self) noexcept nogil:
        cdef Py_ssize_t rows_per_center = self.points.n // self.centers.k
        cdef int worker
        for worker in range(self.threads):
            self.workspaces[worker].zero_label = -1
        if self.restarted:
            self.panels.regroup(<int>min(5, rows_per_center // 8) if self.lower and not self.points.sparse else 0)
        self.panels.refresh(self.restarted)
        self.bounded, self.restarted = self.lower != NULL and not self.restarted, False
        self.excusing = (
            self.bounded and not self.points.sparse and self.points.n > 2000 and self.panels.excuse_distant_drift()
        )

    cdef void renumber(self, const int* new_index) noexcept nogil:
        cdef int slot
        for slot in range(self.centers.k):
            self.panels.seat(new_index[self.panels.members[slot]], slot)

    cdef void forget(self, Py_ssize_t row, int previous) noexcept nogil:
        cdef Py_ssize_t size = self.points.block
        self.upper[row] = INFINITY
        self.lower[(row // size * self.panels.groups + self.panels.group_of[previous]) * size + row % size] = 0

    cdef Workspace* open(self, Py_ssize_t block, int worker) noexcept nogil:
        cdef Workspace* work = self.workspaces[worker]
        work.count = self.points.rows_in(block)
        work.vectors = (work.count + LANES - 1) // LANES
        if self.lower:
            work.upper = self.upper + block * self.points.block
            work.lower = self.lower + block * self.points.block * self.panels.groups
        return work

    cdef void relabel(self, Py_ssize_t block, int* labels, Moves* moves, int worker) noexcept nogil:
        cdef Workspace* work = self.open(block, worker)
        cdef int group, doubts, active
        if self.bounded:
            memcpy(work.found, labels, work.count * sizeof(int))
            active = self.loosen(work)
        else:
            active = self.unbind(work)
        if active == 0:
            return
        work.rows = self.panels.fetch(block, work.active, active, worker)
        if self.bounded:
            self.scan_own_groups(work, active)
        for group in range(0 if self.bounded and self.panels.groups == 1 else self.panels.groups):
            self.scan_group(work, group)
            if group % 16 == 15 and self.points.team.stopped():
                return
        doubts = self.certify(work)
        if doubts:
            self.recheck(work, doubts)
        self.exclude_winners(work, active)
        record_moves(moves, labels, 0, work.found, work.count)

    cdef void rank(self, Py_ssize_t block, const int* labels, Ranking ranking, int worker) noexcept nogil:
        rank_by_screen(self.panels, self.open_whole(block, worker), labels, ranking)

    cdef void try_block(self, Py_ssize_t block, Trial trial, int worker) noexcept nogil:
        try_by_screen(self.panels, self.open(block, worker), block, trial)

    cdef Workspace* open_whole(self, Py_ssize_t block, int worker) noexcept nogil:
        cdef Workspace* work = self.open(block, worker)
        work.rows = self.panels.fetch(block, ALL_ROWS, work.count, worker)
        return work

    cdef inline unsigned real_lanes(self, Workspace* work, int v) noexcept nogil:
        return (1u << min(LANES, work.count - v * LANES)) - 1

    cdef int unbind(self, Workspace* work) noexcept nogil:
        """Start a block from nothing: every row needs every group."""
        cdef int v
        memset(work.lower, 0, self.panels.groups * self.points.block * sizeof(float))
        memcpy(work.active, ALL_ROWS, work.count * sizeof(int))
        for v in range(work.vectors):
            work.lanes_active[v] = self.real_lanes(work, v)
            store_f(work.reach + v * LANES, splat_f(INFINITY))
            store_i(work.own_group + v * LANES, splat_i(-1))
            store_i(work.best + v * LANES, splat_i(NO_KEY))
            store_i(work.outsider + v * LANES, splat_i(NO_KEY))
        return work.count

    cdef int loosen(self, Workspace* work) noexcept nogil:
        """Let the bounds give way to the drift, and list the rows that they no longer settle."""
        cdef int v, row, group, active = 0, vectors = work.vectors
        cdef Py_ssize_t k = self.centers.k
        cdef vf bound, before, drift
        cdef float* lower
        cdef float* upper = work.upper
        cdef float[LONGEST_SCREEN_BLOCK] lowest, near_drift, distant
        cdef bint excusing = self.excusing
        for v in range(vectors):
            row = v * LANES
            bound = (load_f(upper + row) + from_bits(look_up(self.panels.drift, k, work.found + row))) * splat_f(UP)
            store_f(upper + row, bound)
            store_f(lowest + row, splat_f(INFINITY))
            if excusing:
                store_i(near_drift + row, look_up(self.panels.near_drift, k, work.found + row))
                store_f(distant + row, from_bits(look_up(self.panels.distant, k, work.found + row)) - bound)
        for group in range(self.panels.groups):
            lower, drift = work.lower + group * self.points.block, splat_f(self.panels.group_drift[group])
            for v in range(vectors):
                row = v * LANES
                before = load_f(lower + row)
                bound = before - drift
                if excusing:
                    # Each centre either moved little, or is far from the row's own centre and so from the row.
                    bound = max_f(bound, min_f(before - load_f(near_drift + row), load_f(distant + row)))
                bound = max_f(bound * splat_f(DOWN), splat_f(0))
                store_f(lower + row, bound)
                store_f(lowest + row, min_f(load_f(lowest + row), bound))
        for v in range(vectors):
            row = v * LANES
            work.lanes_active[v] = at_most_f(load_f(lowest + row), load_f(upper + row)) & self.real_lanes(work, v)
            active += list_bits(work.active + active, work.lanes_active[v], row)
        return active

    cdef void scan_own_groups(self, Workspace* work, int active) noexcept nogil:
        """Score each active row against its own group first, which tightens its reach."""
        cdef int group, v, listed
        cdef vi own
        for v in range(work.vectors):
            store_i(work.outsider + v * LANES, splat_i(NO_KEY))
        if self.panels.groups == 1:
            self.panels.scan(&work.rows, work.active, active, 0, work.best, work.runner, work.scores, True)
            return
        for v in range(work.vectors):
            own = look_up(self.panels.group_of, self.centers.k, work.found + v * LANES)
            own = choose(work.lanes_active[v], own, splat_i(-1))
            store_i(work.own_group + v * LANES, own)
            store_i(work.best_group + v * LANES, own)
        for group in range(self.panels.groups):
            listed = 0
            for v in range(work.vectors):
                own = load_i(work.own_group + v * LANES)
                listed += list_bits(work.listed + listed, ALL_LANES ^ differ(own, splat_i(group)), v * LANES)
            if listed:
                self.panels.scan(&work.rows, work.listed, listed, group, work.best, work.runner, work.scores, True)
        for v in range(work.vectors):
            store_f(work.own_bound + v * LANES, distance_below(load_i(work.best + v * LANES), self.panels.place_mask))
            store_f(work.reach + v * LANES, sqrt_f(self.ceilings(work, v)) * splat_f(UP))

    cdef inline vf ceilings(self, Workspace* work, int v) noexcept nogil:
        """For each row, an upper bound on the squared distance to the centre that has its best key."""
        cdef vi keys = load_i(work.best + v * LANES), mask = splat_i(self.panels.place_mask)
        cdef vi slots = load_i(work.best_group + v * LANES) * splat_i(self.panels.group_size) + (keys & mask)
        cdef int* at = work.first + v * LANES
        # Lanes of idle rows hold leftovers, which must not index out of range.
        store_i(at, max_i(min_i(slots, splat_i(<int>self.centers.k - 1)), splat_i(0)))
        cdef vf slack = from_bits(look_up(self.panels.packed.slack, self.centers.k, at))
        slack = slack + load_f(work.rows.slack + v * LANES)
        return (from_bits(max_i(keys, splat_i(0)) | mask) + slack + slack) * splat_f(UP)

    cdef void scan_group(self, Workspace* work, int group) noexcept nogil:
        """Score the rows that a group's bounds fail to exclude, and merge the result into their best."""
        cdef float* lower = work.lower + group * self.points.block
        cdef int v, row, listed = 0, mask = self.panels.place_mask
        cdef unsigned lanes
        cdef vi own, key, best, this = splat_i(group)
        cdef vf bound
        for v in range(work.vectors):
            row = v * LANES
            own = load_i(work.own_group + row)
            bound = where_equal_f(own, this, load_f(work.own_bound + row), load_f(lower + row))
            store_f(lower + row, bound)
            lanes = at_most_f(bound, load_f(work.reach + row)) & work.lanes_active[v]
            work.lanes_listed[v] = lanes = lanes & differ(own, this)
            listed += list_bits(work.listed + listed, lanes, row)
        if listed == 0:
            return
        self.panels.scan(&work.rows, work.listed, listed, group, work.first, work.second, work.scores, False)
        for v in range(work.vectors):
            row, lanes = v * LANES, work.lanes_listed[v]
            key, best = choose(lanes, load_i(work.first + row), splat_i(NO_KEY)), load_i(work.best + row)
            store_i(lower + row, choose(lanes, bits_of(distance_below(key, mask)), load_i(lower + row)))
            store_i(work.runner + row, where_less_i(key, best, load_i(work.second + row), load_i(work.runner + row)))
            store_i(work.best_group + row, where_less_i(key, best, this, load_i(work.best_group + row)))
            store_i(work.outsider + row, min_i(load_i(work.outsider + row), max_i(key, best)))
            store_i(work.best + row, min_i(key, best))

    cdef int certify(self, Workspace* work) noexcept nogil:
        """Label the active rows by their best key, and list those for which another centre is still possible."""
        cdef int v, row, doubts = 0
        cdef unsigned lanes
        cdef vf ceiling
        cdef vi rival, label
        for v in range(work.vectors):
            row, lanes = v * LANES, work.lanes_active[v]
            if lanes == 0:
                continue
            ceiling = self.ceilings(work, v)
            label = look_up(self.panels.members, self.centers.k, work.first + row)
            store_i(work.found + row, choose(lanes, label, load_i(work.found + row)))
            store_f(work.ceiling + row, ceiling)
            store_i(work.upper + row, choose(lanes, bits_of(sqrt_f(ceiling) * splat_f(UP)), load_i(work.upper + row)))
            rival = min_i(load_i(work.runner + row), load_i(work.outsider + row)) & splat_i(~self.panels.place_mask)
            doubts += list_bits(work.doubtful + doubts, at_most_f(from_bits(rival), ceiling) & lanes, row)
        return doubts

    cdef void recheck(self, Workspace* work, int doubts) noexcept nogil:
        """Settle doubtful rows in float64. Only centres that score under the row's ceiling are measured."""
        cdef int i, row, group, listed, batch
        cdef const float* lower
        if self.points.rows.normalize:
            doubts = self.settle_zero_rows(work, doubts)
        for i in range(doubts):
            work.nearest[work.doubtful[i]].label = -1
        for group in range(self.panels.groups):
            lower, listed = work.lower + group * self.points.block, 0
            for i in range(doubts):
                row = work.listed[listed] = work.doubtful[i]
                listed += lower[row] <= work.upper[row] or work.best_group[row] == group
            walk(self.panels.packers[work.worker].cursor, work.rows.first, work.listed, listed)
            for batch in range((listed + LANES - 1) // LANES):
                self.recheck_group(work, group, batch * LANES, min(LANES, listed - batch * LANES))
                if self.centers.k * self.centers.d > 100_000 and self.points.team.stopped():
                    return
        for i in range(doubts):
            row = work.doubtful[i]
            # There is no candidate only if the row is not a number, and then the team has failed.
            work.found[row] = max(work.nearest[row].label, 0)
            work.best_group[row] = self.panels.group_of[work.found[row]]
            work.upper[row] = <float>(sqrt(work.nearest[row].distance) * self.points.frame.unit * UP + 1e-14)

    cdef int settle_zero_rows(self, Workspace* work, int doubts) noexcept nogil:
        """On the sphere a zero row ties with every centre, so one answer is found for all. Returns the doubts left."""
        cdef Cursor* cursor = self.panels.packers[work.worker].cursor
        cdef const Point* point
        cdef int i, row, left = 0
        memcpy(work.listed, work.doubtful, doubts * sizeof(int))
        walk(cursor, work.rows.first, work.listed, doubts)
        for i in range(doubts):
            row, point = work.listed[i], self.points.point(cursor, i)
            if not is_zero(point):
                work.doubtful[left] = row
                left += 1
                continue
            if work.zero_label < 0:
                work.zero_label = nearest_center(self.centers, point)
            work.found[row], work.best_group[row] = work.zero_label, self.panels.group_of[work.zero_label]
            work.upper[row], work.runner[row] = INFINITY, 0
        return left

    cdef void recheck_group(self, Workspace* work, int group, int start, int count) noexcept nogil:
        cdef int i, p, row, slot, center, panels = self.panels.panels_in(group), mask = self.panels.place_mask
        cdef Cursor* cursor = self.panels.packers[work.worker].cursor
        cdef const int* listed = work.listed + start
        cdef const Point* point
        cdef double distance, to_score = self.points.frame.unit * self.points.frame.unit * DOWN
        cdef unsigned lanes
        cdef float* scores
        cdef float[LANES] bounds
        cdef int[LANES] seconds
        self.panels.score(&work.rows, listed, count, group, work.scores)
        for i in range(count):
            row, point = listed[i], self.points.point(cursor, start + i)
            if self.points.sparse and self.points.rows.unsorted:
                layout.sort_loaded(point.columns, point.values, point.count, self.centers.d, self.points.team)
            for p in range(panels):
                scores = work.scores + (i * panels + p) * LANES
                lanes = at_most_f(load_f(scores), splat_f(min(work.ceiling[row], NO_CENTER / 2)))
                while lanes:
                    slot = lowest_bit(lanes)
                    lanes &= lanes - 1
                    center = self.panels.members[group * self.panels.group_size + p * LANES + slot]
                    distance = self.centers.distance(point, center)
                    consider(self.centers, point, center, distance, &work.nearest[row])
                    scores[slot] = <float>min(distance * to_score, 1e36)
        # Exact distances make tighter bounds, so the row may well be skipped next time. If the winner's key is
        # not the least, the second key is at most its own, and the row stays active until its group is rescored.
        cdef LeastTwo keys = least_two_keys(work.scores, count, panels, mask)
        store_f(bounds, distance_below(keys.first, mask))
        store_i(seconds, keys.second)
        for i in range(count):
            row = listed[i]
            work.lower[group * self.points.block + row] = bounds[i]
            if work.nearest[row].label >= 0 and self.panels.group_of[work.nearest[row].label] == group:
                work.runner[row] = seconds[i]

    cdef void exclude_winners(self, Workspace* work, int active) noexcept nogil:
        """The bound of a row's own group is about the other centres in it."""
        cdef int v, i, row
        if self.lower == NULL:
            return
        for v in range(work.vectors):
            store_f(work.reach + v * LANES, distance_below(load_i(work.runner + v * LANES), self.panels.place_mask))
        for i in range(active):
            row = work.active[i]
            work.lower[work.best_group[row] * self.points.block + row] = work.reach[row]
