# The cost after each step of a final Lloyd run.


@cython.final
cdef class History:
    cdef double* costs
    cdef Py_ssize_t count, room
    cdef bint recording
    cdef object watcher  # or None. Called with the distortion after each step.

    def __dealloc__(self):
        free(self.costs)

    cdef void begin(self) noexcept nogil:
        self.count, self.recording = 0, True

    cdef void note(self, double cost, double total_weight, Team team) noexcept nogil:
        cdef void* longer
        if self.watcher is not None:
            self.report(cost / total_weight, team)
        if not self.recording:
            return
        if self.count == self.room:
            longer = realloc(self.costs, (2 * self.room + 64) * sizeof(double))
            if longer == NULL:
                team.fail(NO_MEMORY)
                return
            self.costs, self.room = <double*>longer, 2 * self.room + 64
        self.costs[self.count] = cost
        self.count += 1

    cdef void report(self, double distortion, Team team) noexcept with gil:
        try:
            self.watcher(distortion)
        except BaseException as error:
            team.abort(error)

    cdef void end(self, double final_cost) noexcept nogil:
        self.recording = False
        if self.count:
            self.costs[self.count - 1] = final_cost

    cdef void trade(self, History other) noexcept nogil:
        self.costs, other.costs = other.costs, self.costs
        self.count, other.count = other.count, self.count
        self.room, other.room = other.room, self.room

    cdef object distortions(self, double total_weight):
        array = np.empty(self.count)
        cdef double* out = <double*>address(array)
        cdef Py_ssize_t step
        for step in range(self.count):
            out[step] = self.costs[step] / total_weight
        return array
