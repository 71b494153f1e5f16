"""Dask against dask-ml

Seconds for the whole call on one `LocalCluster`, with a single-threaded worker process for each core and the
eight chunks already in the workers' memory. Labels and scores are computed and kept there. `lloyd` is ten
steps from one start. The time is the best of three runs, or for default fits the mean over three seeds; a
call of over 2 s runs once. Quality is recounted in float64:
for k-means the inertia over the lower of the two, for PCA the worst relative error of a variance.
dask-ml's default PCA is randomised; "full" is its exact one, and the ratio is to the quicker of the two.
"""

import logging
from collections.abc import Callable, Iterator
from dataclasses import replace
from importlib.util import find_spec
from typing import Any

import numpy as np

from .. import data, truth
from ..cases import Case
from ..contenders import OURS, Call
from ..timing import Workers, timed

PEER, EXACT_PEER = "dask-ml", "dask-ml full"
CHUNKS = 8
STEPS = 10
LONG_SECONDS = 2
CASES = [
    Case("lloyd", "uniform", "float64", 32, 1_000_000, 32),
    Case("lloyd", "uniform", "float64", 32, 4_000_000, 32),
    Case("lloyd", "gaussian", "float32", 64, 8_000_000, 3),
    Case("lloyd", "low-rank", "float32", 256, 500_000, 128),
    Case("default", "blobs", "float64", 16, 500_000, 16),
    Case("default", "blobs", "float32", 32, 200_000, 128),
    Case("pca", "low-rank", "float64", 8, 1_000_000, 32),
    Case("pca", "low-rank", "float32", 16, 400_000, 128),
    Case("pca", "low-rank", "float32", 32, 40_000, 784),
]


def _kmeans(contender: str, chunks: Any, k: int, **options: Any) -> Call:
    from distributed import wait

    if contender == OURS:
        from centroidal import KMeans
    else:
        from dask_ml.cluster import KMeans

    def fit(seed: int) -> np.ndarray:
        model = KMeans(k, random_state=seed, **options).fit(chunks)
        wait(model.labels_.persist())
        return model.cluster_centers_

    return fit


def _pca(contender: str, chunks: Any, r: int) -> Call:
    from distributed import wait

    if contender == OURS:
        from centroidal import PCA
    else:
        from dask_ml.decomposition import PCA

    def fit(seed: int) -> np.ndarray:
        model = PCA(r, random_state=seed, svd_solver="full" if contender == EXACT_PEER else "auto")
        # dask-ml centres its argument in place.
        wait(model.fit_transform(chunks.copy()).persist())
        return model.explained_variance_

    return fit


def _pose(case: Case, X: np.ndarray) -> tuple[Callable[[str, Any], Call], Callable[[np.ndarray], float]]:
    """How to make a contender's call on some chunks, and how to judge what it returns."""
    if case.job == "pca":
        right = np.linalg.eigvalsh(np.cov(X.T))[::-1][: case.k]
        return lambda name, chunks: _pca(name, chunks, case.k), lambda found: abs(found / right - 1).max()
    options = {}
    if case.job == "lloyd":
        options = {"init": data.distinct_rows(X, case.k), "max_iter": STEPS, "tol": 0}
    return lambda name, chunks: _kmeans(name, chunks, case.k, **options), lambda C: truth.inertia(X, C)


def _time(call: Call, seeded: bool) -> tuple[float, list[Any]]:
    runs = [timed(call)]
    if runs[0][0] < LONG_SECONDS:
        runs += [timed(call, seed * seeded) for seed in (1, 2)]
    seconds, results = zip(*runs, strict=True)
    return (float(np.mean(seconds)), list(results)) if seeded else (min(seconds), [results[0]])


def compare(client: Any, case: Case, contenders: list[str]) -> dict[str, Any]:
    import dask.array as da
    from distributed import wait

    X = data.generate(case.data_name, case.n, case.d, case.dtype)
    step = -(-case.n // CHUNKS)
    parts = [X[first : first + step] for first in range(0, case.n, step)]
    workers = list(client.nthreads())
    held = [client.scatter(part, workers=workers[i % len(workers)]) for i, part in enumerate(parts)]
    chunks = da.concatenate([da.from_delayed(h, p.shape, p.dtype) for h, p in zip(held, parts, strict=True)])
    # Received arrays may be unaligned, unlike those that workers load.
    wait(chunks := chunks.map_blocks(np.copy).persist())
    del held
    call_for, judge = _pose(case, X)
    seconds, quality = {}, {}
    for name in (name for name in contenders if name != EXACT_PEER or case.job == "pca"):
        # Imports and compilation happen on a few rows of every chunk.
        warm_up = _pose(replace(case, k=2), X[:: case.n // 2000])[0]
        warm_up(name, chunks[:: case.n // 2000])(0)
        seconds[name], results = _time(call_for(name, chunks), case.job == "default")
        quality[name] = float(np.mean([judge(result) for result in results]))
    row: dict[str, Any] = {"job": case.job, "case": case.name, **seconds}
    if PEER in seconds:
        row["ratio"] = min(seconds[name] for name in seconds if name != OURS) / seconds[OURS]
    for name, value in quality.items():
        row[f"{name} quality"] = (
            f"{value:.0e}" if case.job == "pca" else f"{value / min(quality.values()):.4f}"
        )
    return row


def start_cluster() -> Any:
    from distributed import LocalCluster

    return LocalCluster(
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
        silence_logs=logging.ERROR,
    )


def rows(workers: Workers, chosen: list[str], quick: bool) -> Iterator[dict[str, Any]]:
    if not find_spec("distributed"):
        yield {"case": "skipped: dask.distributed is not installed"}
        return
    with start_cluster() as cluster, cluster.get_client() as client:
        for case in CASES[::6] if quick else CASES:
            yield compare(client, case, [OURS, PEER, EXACT_PEER] if find_spec("dask_ml") else [OURS])
