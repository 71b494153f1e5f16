# Rough answers from the screen, for seeding and refinement. They steer the search and never set a label.


cdef void rank_by_screen(Panels panels, Workspace* work, const int* labels, Ranking ranking) noexcept nogil:
    cdef int v, row, group, own, other
    cdef vi key, slot, best, second, best_slot, second_slot, mask = splat_i(panels.place_mask)
    cdef int which
    cdef const Point* point
    cdef const float* slacks = panels.packed.terms.slack
    cdef double slack, to_units = 1 / (panels.points.unit * panels.points.unit)
    for v in range(work.vectors):
        store_i(work.best + v * LANES, splat_i(NO_KEY))
        store_i(work.runner + v * LANES, splat_i(NO_KEY))
    for group in range(panels.groups):
        panels.scan(&work.rows, ALL_ROWS, work.count, group, work.first, work.second, work.scores)
        for v in range(work.vectors):
            row = v * LANES
            best, second = load_i(work.best + row), load_i(work.runner + row)
            best_slot, second_slot = load_i(work.best_group + row), load_i(work.outsider + row)
            for which in range(2):
                key = load_i(work.second + row) if which else load_i(work.first + row)
                slot = (key & mask) + splat_i(group * panels.group_size)
                second_slot = where_less_i(key, best, best_slot, where_less_i(key, second, slot, second_slot))
                best_slot = where_less_i(key, best, slot, best_slot)
                second, best = min_i(second, max_i(key, best)), min_i(key, best)
            store_i(work.best + row, best)
            store_i(work.runner + row, second)
            store_i(work.best_group + row, best_slot)
            store_i(work.outsider + row, second_slot)
        if group % 16 == 15 and panels.points.team.stopped():
            return

    for row in range(work.count):
        own, other = work.best_group[row], work.outsider[row]
        slack = work.rows.terms.slack[row]
        ranking.near[row] = (score_in(work.best[row]) + slack + slacks[own]) * to_units
        ranking.far[row] = (score_in(work.runner[row]) + slack + slacks[other]) * to_units
        ranking.rival[row] = panels.members[other if panels.members[own] == labels[row] else own]
        if not 50 * (slack + slacks[own]) < score_in(work.runner[row]) or slacks[other] == INFINITY:
            point = panels.points.single(panels.packers[work.worker].cursor, work.rows.first + row)
            ranking.near[row] = panels.centers.distance(point, labels[row])
            ranking.far[row] = panels.centers.distance(point, ranking.rival[row])
    memset(work.best_group, 0, sizeof(work.best_group))


cdef void try_by_screen(Panels panels, Workspace* work, Py_ssize_t block, Trial trial) noexcept nogil:
    cdef int i, p, row, batch, start, count, listed = 0, used = panels.panels_in(0)
    cdef const double* weights = panels.points.rows.weights
    cdef double unit2 = panels.points.unit * panels.points.unit
    cdef double mean_weight = panels.points.rows.total_weight / panels.points.n
    cdef float[TRIALS] gains
    cdef vf near, score, gap, weight = splat_f(1)
    cdef unsigned closer
    for row in range(work.count):
        work.listed[listed] = row
        listed += trial.near[row] > trial.safe[trial.owner[row]]
    work.rows = panels.points.fetch(block, work.listed, listed, &panels.packers[work.worker])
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
                gap = near - score - splat_f(work.rows.terms.slack[row]) - load_f(panels.packed.terms.slack + p * LANES)
                store_f(gains + p * LANES, fma_f(max_f(gap, splat_f(0)), weight, load_f(gains + p * LANES)))
                while closer:
                    trial.closer[row // 32 * TRIALS + p * LANES + lowest_bit(closer)] |= 1u << row % 32
                    closer &= closer - 1
    for i in range(panels.centers.k):
        trial.gains[i] = gains[i] / unit2 * mean_weight
