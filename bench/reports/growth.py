"""Growth when n, d or k rises tenfold

Our times in milliseconds on uniform float32 data, and the factor by which each step raises them. Work grows
tenfold with each step, except that PCA's grows a hundredfold with d and hardly at all with k.
"""

from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise
from typing import Any

from ..cases import Case
from ..contenders import OURS
from ..jobs import JOBS
from ..timing import Workers, best_time

# The axis that grows, and the (k, n, d) that it grows from.
SERIES = {
    "lloyd": {"n": (16, 100_000, 8), "d": (32, 20_000, 8), "k": (20, 50_000, 16)},
    "predict": {"n": (16, 100_000, 8), "d": (32, 20_000, 8), "k": (20, 50_000, 16)},
    "default": {"n": (8, 100_000, 4), "d": (16, 10_000, 8), "k": (10, 20_000, 8)},
    "pca": {"n": (2, 100_000, 8), "d": (2, 20_000, 8), "k": (2, 20_000, 400)},
}


def _milliseconds(case: Case) -> float:
    job = JOBS[case.job]
    return 1e3 * best_time(job.prepare(OURS, job.pose(case)))


def rows(workers: Workers, chosen: list[str], quick: bool) -> Iterator[dict[str, Any]]:
    for job, series in SERIES.items():
        for axis, shape in series.items():
            base = Case(job, "uniform", "float32", *shape)
            factors = (1, 10) if quick else (1, 10, 100)
            cases = [replace(base, **{axis: getattr(base, axis) * factor}) for factor in factors]
            times = [workers.run(OURS, _milliseconds, case) for case in cases]
            yield {
                "job": JOBS[job].title,
                "from": base.name,
                "rising": axis,
                **{f"x{factor}": time for factor, time in zip(factors, times, strict=True)},
                "growth": ", ".join(f"{after / before:.1f}x" for before, after in pairwise(times)),
            }
