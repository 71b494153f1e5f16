# The final Lloyd run of a fit, which also drops empty clusters and numbers the rest.


cdef struct Ordered:
    const double* values
    Py_ssize_t d
    int index


cdef bint comes_before(Ordered a, Ordered b) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(a.d):
        if a.values[i] != b.values[i]:
            return a.values[i] < b.values[i]
    return a.index < b.index


@cython.final
cdef class Descent:
    cdef Clusters whole
    cdef Ordered* order  # or NULL, to keep the numbering
    cdef int* new_index

    def __cinit__(self, Clusters whole, bint ordered):
        self.whole = whole
        if ordered:
            self.order = <Ordered*>whole.arena.empty(whole.k, sizeof(Ordered))
            self.new_index = <int*>whole.arena.empty(2 * whole.k, sizeof(int))

    cdef bint run(self, Stopping stopping) noexcept nogil:
        """Returns whether it converged."""
        cdef Py_ssize_t steps = stopping.steps
        cdef int _round
        self.whole.history.begin()
        cdef bint converged = self.whole.lloyd(stopping)
        # Renumbering can change which way ties go, and then the centres have a little further to move.
        for _round in range(4):
            if self.whole.team.stopped():
                return False
            if self.whole.policy == DROP and self.whole.list_empties():
                self.whole.handle_empties(self.whole.list_empties())
                self.whole.assign()
            stopping.steps = steps - self.whole.history.count if _round < 3 else 0
            if not (self.order != NULL and self.put_in_order() and self.whole.assign()):
                break
            converged = self.whole.lloyd(stopping)
        self.whole.settle()
        self.whole.history.end(self.whole.cost())
        return converged

    cdef bint put_in_order(self) noexcept nogil:
        """Number the clusters in lexicographic order of their centres. Returns whether that changed anything."""
        cdef int j
        cdef bint changed = False
        for j in range(self.whole.k):
            self.order[j] = Ordered(self.whole.centers.at(j), self.whole.d, j)
        sort(self.order, self.order + self.whole.k, comes_before)
        for j in range(self.whole.k):
            self.new_index[self.order[j].index] = j
            changed |= self.order[j].index != j
        if changed:
            self.whole.permute(self.new_index, self.new_index + self.whole.k)
        return changed
