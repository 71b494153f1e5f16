"""One thread against all

Our times in milliseconds, under `threadpoolctl.threadpool_limits(1)` and without a limit.
"""

from collections.abc import Iterator
from typing import Any

from threadpoolctl import threadpool_limits

from ..cases import Case
from ..contenders import OURS
from ..jobs import JOBS
from ..timing import Workers, best_time

CASES = [
    Case("lloyd", "blobs", "float64", 10, 10_000, 16),
    Case("lloyd", "gaussian", "float32", 100, 300_000, 3),
    Case("lloyd", "uniform", "float32", 64, 200_000, 32),
    Case("lloyd", "low-rank", "float32", 256, 30_000, 256),
    Case("predict", "gaussian", "float32", 256, 100_000, 128),
    Case("default", "low-rank", "float32", 32, 50_000, 32),
    Case("sweep", "blobs", "float64", 15, 20_000, 8),
    Case("pca", "low-rank", "float32", 32, 100_000, 256),
]
QUICK_WORK = 0.3


def _measure(case: Case) -> dict[str, float]:
    job = JOBS[case.job]
    call = job.prepare(OURS, job.pose(case))
    every = best_time(call)
    with threadpool_limits(1):
        one = best_time(call)
    return {"one thread": 1e3 * one, "all threads": 1e3 * every, "speed-up": one / every}


def rows(workers: Workers, chosen: list[str], quick: bool) -> Iterator[dict[str, Any]]:
    for case in (case for case in CASES if not quick or case.work < QUICK_WORK):
        yield {"job": JOBS[case.job].title, "case": case.name, **workers.run(OURS, _measure, case)}
