"""The libraries compared, and how each is called. A library is imported only in its own process."""

from collections.abc import Callable
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from typing import Any

import numpy as np
from scipy import sparse

from .data import Matrix

Call = Callable[[int], Any]  # The timed call; it takes a seed.

OURS = "centroidal"
MODULES = {
    OURS: "centroidal",
    "sklearn": "sklearn",
    "sklearn-elkan": "sklearn",
    "intelex": "sklearnex",
    "faiss": "faiss",
    "faiss-default": "faiss",
    "faiss-super": "faiss",
    "superkmeans": "superkmeans",
}
ESTIMATOR_PEERS = ("sklearn", "sklearn-elkan", "intelex")
FLOAT32_PEERS = ("faiss", "faiss-default", "faiss-super", "superkmeans")


def installed() -> list[str]:
    return [name for name, module in MODULES.items() if find_spec(module)]


def accepts(contender: str, X: Matrix) -> bool:
    """Whether the contender is meant for such input."""
    if sparse.issparse(X):
        return contender not in FLOAT32_PEERS
    return contender != "faiss-super" or X.shape[1] >= 32


def estimator(contender: str, name: str) -> Callable[..., Any]:
    """The contender's class of that name, with scikit-learn's interface."""
    submodule = "" if contender == OURS else ".decomposition" if name == "PCA" else ".cluster"
    found = getattr(import_module(MODULES[contender] + submodule), name)
    return partial(found, algorithm="elkan") if contender == "sklearn-elkan" else found


def as_float32(X: np.ndarray) -> np.ndarray:
    """The copy that faiss and superkmeans need; they are not charged for it."""
    return np.ascontiguousarray(X, dtype=np.float32)


def float32_fit(
    contender: str, X: np.ndarray, k: int, iterations: int, start: np.ndarray | None = None, **options: Any
) -> Call:
    """A fit by one of `FLOAT32_PEERS` that returns centres. Only faiss-default subsamples."""
    library = import_module(MODULES[contender])
    X, (n, d) = as_float32(X), X.shape
    if contender == "superkmeans":
        options |= {"hierarchical": False, "early_termination": False}
        options |= {"sampling_fraction": 1.0, "max_points_per_cluster": n}
        return lambda seed: library.SuperKMeans(k, d, iters=iterations, seed=seed, **options).train(X)
    if contender != "faiss-default":
        options["max_points_per_centroid"] = n
    trainer = library.SuperKmeans if contender == "faiss-super" else library.Kmeans
    start = as_float32(start) if start is not None and contender == "faiss" else None

    def fit(seed: int) -> np.ndarray:
        # Like tol=0, faiss's early_stop_threshold of 0 ends a fit only once nothing changes.
        # The minimum only silences a warning.
        model = trainer(d, k, niter=iterations, seed=seed, min_points_per_centroid=1, **options)
        model.train(X, init_centroids=start)
        return model.centroids

    return fit
