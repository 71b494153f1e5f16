"""Peak memory

The most that one call adds to the resident memory of a fresh process, result included, in MB, sampled every
millisecond. The allowance, which comes on top of the result, is the input's size, 32 bytes a row and 256 MB.
"""

import os
from collections.abc import Iterator
from concurrent.futures import wait
from contextlib import closing
from pathlib import Path
from typing import Any

import psutil

from ..cases import Case
from ..compare import prepare, shared
from ..contenders import OURS
from ..jobs import JOBS
from ..timing import Workers

CASES = [
    Case("lloyd", "blobs", "float32", 64, 2_000_000, 3),
    Case("lloyd", "blobs", "float64", 32, 500_000, 32, "F"),
    Case("lloyd", "low-rank", "float32", 512, 50_000, 256),
    Case("lloyd", "blobs", "uint8", 16, 100_000, 256),
    Case("predict", "blobs", "float32", 256, 500_000, 64),
    Case("default", "blobs", "float32", 32, 200_000, 32),
    Case("pca", "low-rank", "float32", 16, 200_000, 256),
    Case("pca", "low-rank", "uint8", 16, 200_000, 256),
    Case("pca", "low-rank", "float64", 16, 1_000, 20_000),
]
QUICK_WORK = 0.5

_prepared = []  # In a worker: its call, kept between the two steps of a measurement.


def _load(contender: str, path: Path) -> int:
    _prepared.append(prepare(contender, path)[2])
    return os.getpid()


def _call() -> None:
    _prepared.append(_prepared[0](0))


def _peak_megabytes(contender: str, path: Path) -> float:
    with closing(Workers()) as workers:
        process = psutil.Process(workers.run(contender, _load, contender, path))
        before = peak = process.memory_info().rss
        call = workers.processes[contender].submit(_call)
        while not call.done():
            wait([call], timeout=0.001)
            peak = max(peak, process.memory_info().rss)
        call.result()
    return (peak - before) / 1e6


def rows(workers: Workers, chosen: list[str], quick: bool) -> Iterator[dict[str, Any]]:
    for case in (case for case in CASES if not quick or case.work < QUICK_WORK):
        problem = JOBS[case.job].pose(case)
        with shared(problem) as path:
            yield {
                "job": JOBS[case.job].title,
                "case": case.name,
                "input": problem.X.nbytes / 1e6,
                "allowance": (problem.X.nbytes + 32 * case.n) / 1e6 + 256,
                **{name: _peak_megabytes(name, path) for name in (OURS, "sklearn") if name in chosen},
            }
