ctypedef void (*Task)(void* context, Py_ssize_t index, int worker) noexcept nogil

cdef enum Failure:
    RUNNING = 0
    RAISED = 1  # Team.error holds the exception
    BAD_VALUE = 2  # the input has a value that cannot be used; the loader can say which
    NO_MEMORY = 3


cdef class Team:
    cdef readonly int threads
    cdef int failure
    cdef object error
    cdef unsigned long caller
    cdef double next_poll

    cdef void run(self, Task task, void* context, Py_ssize_t count, int threads) noexcept nogil
    cdef bint stopped(self) noexcept nogil
    cdef void fail(self, Failure failure) noexcept nogil
    cdef void abort(self, error) noexcept
    cdef int check(self) except -1


cdef class Arena:
    cdef void* newest

    cdef void* take(self, Py_ssize_t count, Py_ssize_t size, bint cleared) except NULL
    cdef void* empty(self, Py_ssize_t count, Py_ssize_t size) except NULL
    cdef void* zeros(self, Py_ssize_t count, Py_ssize_t size) except NULL
