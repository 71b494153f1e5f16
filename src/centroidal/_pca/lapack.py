"""NumPy's BLAS and LAPACK, on one thread and open to Ctrl-C.

Their idle threads would spin against the pool long after a call, and their number changes the rounding.
"""

import functools
import os
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, TypeVar

import threadpoolctl

T = TypeVar("T")

# Multiplications in a call that may outlast the wait that Ctrl-C is allowed.
LONG_CALL = 3e8


@functools.cache
def _libraries() -> list[Any]:
    return list(threadpoolctl.ThreadpoolController().select(user_api="blas").lib_controllers)


def _set_threads(library: Any, threads: int) -> None:
    # threadpoolctl lets only the first thread that asks set OpenBLAS's limit, until that thread lets go.
    library.set_num_threads(threads)
    threadpoolctl.OpenBLASController.clear_controlling_thread()


class _OneThread:
    """The limit belongs to the process, so the first caller in sets it and the last one out restores it."""

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self.lock = threading.Lock()
        self.callers = 0
        self.previous: list[tuple[Any, int]] = []

    def restore(self) -> None:
        for library, threads in self.previous:
            _set_threads(library, threads)
        self.previous = []

    def leave_parent(self) -> None:
        self.restore()
        self.reset()

    def __enter__(self) -> None:
        with self.lock:
            if self.callers == 0 and not self.previous:
                for library in _libraries():
                    if (threads := library.get_num_threads()) != 1:
                        _set_threads(library, 1)
                        self.previous += [(library, threads)] * (library.get_num_threads() == 1)
            self.callers += 1

    def __exit__(self, *_: object) -> None:
        with self.lock:
            self.callers -= 1
            if self.callers == 0:
                self.restore()


one_thread = _OneThread()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=one_thread.leave_parent)


def call(work: float, function: Callable[..., T], *args: Any, **options: Any) -> T:
    """Run a routine of about `work` multiplications. A long one runs aside, and Ctrl-C abandons it."""
    if work < LONG_CALL:
        with one_thread:
            return function(*args, **options)
    outcome: Future[T] = Future()

    def run() -> None:
        try:
            with one_thread:
                value = function(*args, **options)
            outcome.set_result(value)
        except BaseException as error:
            outcome.set_exception(error)

    thread = threading.Thread(target=run, daemon=True)
    thread.start()
    while thread.is_alive():
        thread.join(0.05)
    return outcome.result()
