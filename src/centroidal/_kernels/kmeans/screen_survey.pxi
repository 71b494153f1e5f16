# Rough answers from the screen, for seeding and refinement. They steer the search and never set a label.


cdef void rank_by_screen(Panels panels, Workspace* work, const int* labels, Ranking ranking) noexcept nogil:
    """The rival is the centre cheapest to join. Among many columns that is often a small cluster's, however far."""
    cdef int i, p, batch, start, count, row, group, slot, used, first_slot
    cdef vi key, best
    cdef float* scores
    cdef const Point* point
    cdef const float* slacks = panels.packed.slack
    cdef float[LONGEST_SCREEN_BLOCK] near
    cdef double slack, far, to_units = 1 / (panels.points.frame.unit * panels.points.frame.unit)
    for row in range(work.count):
        work.second[row] = panels.slots[labels[row]]
    for group in range(panels.groups):
        used, first_slot = panels.panels_in(group), group * panels.group_size
        for slot in range(used * LANES):
            work.welcome[slot] = <float>panels.centers.welcome[panels.members[first_slot + slot]]
        for batch in range(work.vectors):
            start = batch * LANES
            count = min(LANES, work.count - start)
            panels.score(&work.rows, ALL_ROWS + start, work.count - start, group, work.scores)
            for i in range(count):
                scores, slot = work.scores + i * used * LANES, work.second[start + i] - first_slot
                if <unsigned>slot < <unsigned>(used * LANES):
                    near[start + i] = scores[slot]
                for p in range(used):
                    store_f(scores + p * LANES, where_equal_f(
                        iota(), splat_i(slot - p * LANES), splat_f(NO_CENTER),
                        load_f(scores + p * LANES) * load_f(work.welcome + p * LANES),
                    ))
            key = least_two_keys(work.scores, count, used, panels.place_mask).first
            best = load_i(work.best + start) if group else splat_i(NO_KEY)
            store_i(work.outsider + start, where_less_i(key, best, splat_i(first_slot), load_i(work.outsider + start)))
            store_i(work.best + start, min_i(key, best))
        if group % 16 == 15 and panels.points.team.stopped():
            return

    for row in range(work.count):
        slot = work.outsider[row] + (work.best[row] & panels.place_mask)
        ranking.rival[row] = panels.members[slot]
        slack, far = work.rows.slack[row], score_in(work.best[row]) / panels.centers.welcome[ranking.rival[row]]
        ranking.near[row] = (max(near[row], 0) + slack + slacks[work.second[row]]) * to_units
        ranking.far[row] = (far + slack + slacks[slot]) * to_units
        if not 50 * (slack + slacks[work.second[row]]) < far or slacks[slot] == INFINITY:
            point = panels.points.single(panels.packers[work.worker].cursor, work.rows.first + row)
            ranking.near[row] = panels.centers.distance(point, labels[row])
            ranking.far[row] = panels.centers.distance(point, ranking.rival[row])


cdef void try_by_screen(Panels panels, Workspace* work, Py_ssize_t block, Trial trial) noexcept nogil:
    cdef int i, p, row, batch, start, count, listed = 0, used = panels.panels_in(0)
    cdef const double* weights = panels.points.rows.weights
    cdef double unit2 = panels.points.frame.unit * panels.points.frame.unit
    cdef double mean_weight = panels.points.rows.total_weight / panels.points.n
    cdef float[TRIALS] gains
    cdef vf near, score, gap, weight = splat_f(1)
    cdef unsigned closer
    for row in range(work.count):
        work.listed[listed] = row
        listed += trial.near[row] > trial.safe[trial.owner[row]]
    work.rows = panels.fetch(block, work.listed, listed, work.worker)
    memset(gains, 0, sizeof(gains))
    for batch in range((listed + LANES - 1) // LANES):
        start = batch * LANES
        count = min(LANES, listed - start)
        panels.score(&work.rows, work.listed + start, listed - start, 0, work.scores)
        for i in range(count):
            row = work.listed[start + i]
            near = splat_f(<float>min(trial.near[row] * unit2, 1e33))
            if weights:
                weight = splat_f(<float>(weights[work.rows.first + row] / mean_weight))
            for p in range(used):
                score = load_f(work.scores + (i * used + p) * LANES)
                closer = at_most_f(score, near)
                if closer == 0:
                    continue
                gap = near - score - splat_f(work.rows.slack[row]) - load_f(panels.packed.slack + p * LANES)
                store_f(gains + p * LANES, fma_f(max_f(gap, splat_f(0)), weight, load_f(gains + p * LANES)))
                while closer:
                    trial.closer[row // 32 * TRIALS + p * LANES + lowest_bit(closer)] |= 1u << row % 32
                    closer &= closer - 1
    for i in range(panels.centers.k):
        trial.gains[i] = gains[i] / unit2 * mean_weight
