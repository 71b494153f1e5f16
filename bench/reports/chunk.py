"""The cost of one Dask chunk

Milliseconds on one thread for a chunk of 262,144 x 128 float32 values, Dask's default of 128 MiB, and the
size of the summary that it returns. The last row is a 400th of a pass over 400 tiny chunks on a
`LocalCluster`.
"""

import pickle
from collections.abc import Callable, Iterator
from importlib.util import find_spec
from typing import Any

from .. import data
from ..contenders import OURS
from ..timing import Workers, best_time
from .cluster import start_cluster

ROWS, COLUMNS, TINY_CHUNKS = 2**18, 128, 400


def _row(work: str, call: Callable[[], Any], returned: bool = True) -> dict[str, Any]:
    size = {"summary, kB": len(pickle.dumps(call())) / 1e3} if returned else {}
    return {"work": work, "ms": 1e3 * best_time(lambda _: call()), **size}


def _kernels() -> list[dict[str, Any]]:
    import centroidal as cd
    from centroidal import _input, _kernels, _pca

    X = data.generate("low-rank", ROWS, COLUMNS, "float32")
    rows, model, found = _input.open_rows(X), cd.pca(X, 16), []
    for k in (100, 1000):
        C = data.distinct_rows(X, k).astype("float64")
        found.append(
            _row(f"Lloyd pass, k={k}", lambda C=C: _kernels.kmeans.chunk_totals(rows, 0, C, None, 1))
        )
    return [
        *found,
        _row("PCA scatter matrix", lambda: _pca.LocalSource(rows, 1).scatter(False)),
        _row("PCA triangular factor", lambda: _pca.LocalSource(rows, 1).factor(False)),
        _row("projection on 16 components", lambda: model.transform(X, n_threads=1), returned=False),
    ]


def _scheduling() -> dict[str, Any]:
    import dask.array as da

    import centroidal as cd

    with start_cluster() as cluster, cluster.get_client():
        X = da.random.default_rng(0).random((8 * TINY_CHUNKS, 4), chunks=(8, 4)).persist()
        fit = cd.kmeans(X[:8].compute(), 2)
        return {"work": "scheduling", "ms": 1e3 * best_time(lambda _: fit.inertia_of(X)) / TINY_CHUNKS}


def rows(workers: Workers, chosen: list[str], quick: bool) -> Iterator[dict[str, Any]]:
    yield from workers.run(OURS, _kernels)
    if find_spec("distributed"):
        yield _scheduling()
