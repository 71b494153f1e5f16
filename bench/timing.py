"""Timing calls, each contender in a process of its own."""

import os
import time
import warnings
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from multiprocessing import get_context
from typing import Any

import numpy as np
from threadpoolctl import threadpool_info

from .contenders import Call

# Short calls are repeated until this many seconds have passed.
LEAST_SECONDS = 0.2


def timed(call: Call, seed: int = 0) -> tuple[float, Any]:
    start = time.perf_counter()
    result = call(seed)
    return time.perf_counter() - start, result


def repeat(
    call: Call, seeds: range = range(1), least_seconds: float = LEAST_SECONDS
) -> tuple[float, int, list[Any]]:
    """Time a warm call: the mean over seeds of its best time, the number of runs, and each seed's result."""
    best, results = [np.inf] * len(seeds), [None] * len(seeds)
    runs, deadline = 0, time.perf_counter() + least_seconds
    while runs < 3 or time.perf_counter() < deadline:
        for seed in seeds:
            results[seed] = None  # Freeing the last result is not part of the next call.
            seconds, results[seed] = timed(call, seed)
            best[seed] = min(best[seed], seconds)
        runs += len(seeds)
    return float(np.mean(best)), runs, results


def best_time(call: Call, least_seconds: float = LEAST_SECONDS) -> float:
    call(0)
    return repeat(call, least_seconds=least_seconds)[0]


def settle() -> None:
    """Wait until this process's BLAS and OpenMP threads have stopped spinning."""
    for _ in range(100):
        used = time.process_time()
        time.sleep(0.01)
        if time.process_time() - used < 0.001:
            return


def _start(contender: str) -> None:
    warnings.simplefilter("ignore")
    if contender.startswith("faiss"):
        # faiss ships an old OpenBLAS that falls back to SSE on CPUs newer than itself. NumPy's knows better.
        for pool in threadpool_info():
            if pool["internal_api"] == "openblas":
                os.environ.setdefault("OPENBLAS_CORETYPE", pool["architecture"])


def _run_and_settle(function: Callable[..., Any], *args: Any) -> Any:
    try:
        return function(*args)
    finally:
        settle()


class Workers:
    """One process a contender, started on first use. Only one of them, or the parent, is ever busy."""

    def __init__(self) -> None:
        self.processes: dict[str, ProcessPoolExecutor] = {}

    def run(self, contender: str, function: Callable[..., Any], *args: Any) -> Any:
        if contender not in self.processes:
            self.processes[contender] = ProcessPoolExecutor(1, get_context("spawn"), _start, (contender,))
        settle()
        try:
            return self.processes[contender].submit(_run_and_settle, function, *args).result()
        except BrokenProcessPool:
            del self.processes[contender]
            raise

    def close(self) -> None:
        for process in self.processes.values():
            process.shutdown()
