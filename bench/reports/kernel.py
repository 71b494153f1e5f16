"""The assignment kernel against the machine

The whole call `assign(X, centers)` on Gaussian float32 data, counted as 2nkd operations and one read of X,
beside NumPy's measured sgemm rate and the memory bandwidth of its sgemv. The larger share is the one that
limits. A share can pass 100%, where low precision or pruning does the work or X fits in the cache.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from .. import data
from ..contenders import OURS
from ..timing import Workers, best_time

# (n, d, k): the first ones are limited by memory, the last ones by arithmetic.
SHAPES = [
    (8_000_000, 8, 4),
    (1_000_000, 64, 4),
    (100_000, 784, 10),
    (1_000_000, 3, 256),
    (200_000, 32, 256),
    (100_000, 128, 1024),
    (20_000, 768, 1024),
]


def _machine_rates() -> tuple[float, float]:
    square, tall = np.ones((2048, 2048), np.float32), np.ones((1 << 17, 1024), np.float32)
    return 2 * 2048**3 / best_time(lambda _: square @ square), tall.nbytes / best_time(
        lambda _: tall @ tall[0]
    )


def _rates(n: int, d: int, k: int) -> tuple[float, float]:
    from centroidal import assign

    X = data.generate("gaussian", n, d, "float32")
    centers = data.distinct_rows(X, k)
    seconds = best_time(lambda _: assign(X, centers))
    return 2 * n * k * d / seconds, X.nbytes / seconds


def rows(workers: Workers, chosen: list[str], quick: bool) -> Iterator[dict[str, Any]]:
    most_flops, most_bytes = workers.run("numpy", _machine_rates)
    yield {"case": "the machine", "GFLOP/s": most_flops / 1e9, "GB/s": most_bytes / 1e9}
    for n, d, k in SHAPES[1::3] if quick else SHAPES:
        flops, bytes_read = workers.run(OURS, _rates, n, d, k)
        yield {
            "case": f"{n}x{d} k={k}",
            "GFLOP/s": flops / 1e9,
            "GB/s": bytes_read / 1e9,
            "share of sgemm": f"{flops / most_flops:.0%}",
            "share of bandwidth": f"{bytes_read / most_bytes:.0%}",
        }
