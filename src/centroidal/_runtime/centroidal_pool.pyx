"""The kernels' view of the runtime: threads, interruption and working memory."""

from cpython.exc cimport PyErr_CheckSignals
from libc.stdint cimport uintptr_t
from libc.stdlib cimport calloc, free, malloc
from libc.string cimport memset

cdef extern from "runtime.h" namespace "centroidal" nogil:
    const int max_threads
    void parallel_for(Task, void*, Py_ssize_t, int, int (*)(void*) noexcept nogil, void*)
    double monotonic_seconds()
    bint cpu_has_neon()
    bint cpu_has_avx2()
    bint cpu_has_avx512()
    void prefer_huge_pages(void*, size_t)

cdef extern from "Python.h" nogil:
    # Not a thread-local variable: glibc aborts if it cannot allocate one.
    unsigned long thread_token "PyThread_get_thread_ident"()

cdef extern from * nogil:
    int atomic_load "__atomic_load_n"(int*, int)
    void atomic_store "__atomic_store_n"(int*, int, int)
    const int RELAXED "__ATOMIC_RELAXED"

cdef double POLL_SECONDS = 0.04


def has_neon():
    return cpu_has_neon()


def has_avx2():
    return cpu_has_avx2()


def has_avx512():
    return cpu_has_avx512()


cdef int team_stopped(void* team) noexcept nogil:
    return (<Team>team).stopped()


cdef void poll_signals(Team team) noexcept with gil:
    try:
        PyErr_CheckSignals()
    except BaseException as error:
        team.abort(error)


cdef class Team:
    """The threads of one call, made on the thread that will run it.

    Kernels never raise. They record a failure here, every loop winds down, and the entry point calls `check`.
    """

    def __cinit__(self, threads):
        self.threads = min(threads, max_threads)
        self.caller = thread_token()
        self.next_poll = monotonic_seconds() + POLL_SECONDS

    cdef void run(self, Task task, void* context, Py_ssize_t count, int threads) noexcept nogil:
        parallel_for(task, context, count, threads, team_stopped, <void*>self)

    cdef bint stopped(self) noexcept nogil:
        """Whether to give up. On the calling thread this is also where Ctrl-C is noticed."""
        if thread_token() == self.caller and monotonic_seconds() > self.next_poll:
            poll_signals(self)
            self.next_poll = monotonic_seconds() + POLL_SECONDS
        return atomic_load(&self.failure, RELAXED) != RUNNING

    cdef void fail(self, Failure failure) noexcept nogil:
        atomic_store(&self.failure, failure, RELAXED)

    cdef void abort(self, error) noexcept:
        self.error = error
        self.fail(RAISED)

    cdef int check(self) except -1:
        if self.error is not None:
            error, self.error = self.error, None
            raise error
        if self.failure == NO_MEMORY:
            raise MemoryError("not enough memory for the kernel's working arrays")
        return 0


cdef class Arena:
    """Working memory that lives as long as this object, on cache lines of its own.

    One vector past the end of each array may be read.
    """

    cdef void* take(self, Py_ssize_t count, Py_ssize_t size, bint cleared) except NULL:
        cdef char* block = NULL
        if <double>count * size < 2.0 ** 62:
            # calloc leaves the clearing of a large block to whichever thread first touches each page.
            block = <char*>(calloc(count * size + 136, 1) if cleared else malloc(count * size + 136))
        if block == NULL:
            raise MemoryError(f"cannot allocate {<double>count * size / 2 ** 20:,.0f} MiB of working memory")
        prefer_huge_pages(block, count * size)
        (<void**>block)[0] = self.newest
        self.newest = block
        return block + 72 - (<uintptr_t>block + 8) % 64

    cdef void* empty(self, Py_ssize_t count, Py_ssize_t size) except NULL:
        return self.take(count, size, False)

    cdef void* zeros(self, Py_ssize_t count, Py_ssize_t size) except NULL:
        if <double>count * size > 1 << 16:
            return self.take(count, size, True)
        return memset(self.take(count, size, False), 0, count * size)

    def __dealloc__(self):
        cdef void* block
        while self.newest != NULL:
            block = self.newest
            self.newest = (<void**>block)[0]
            free(block)
