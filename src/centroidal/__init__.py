"""Exact, fast k-means and PCA for NumPy."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from ._config import show_config
from ._kmeans.elbow import elbow
from ._kmeans.fit import kmeans
from ._kmeans.result import KMeansResult
from ._kmeans.steps import assign, update
from ._kmeans.sweep import Sweep
from ._pca import PCAResult, pca
from ._storage import load

__version__ = "0.1.0"

__all__ = [
    "KMeansResult",
    "PCAResult",
    "Sweep",
    "assign",
    "elbow",
    "kmeans",
    "load",
    "pca",
    "show_config",
    "update",
]

# The estimators import scikit-learn, so they load on first use and `import *` leaves them out.
_ESTIMATORS = {"KMeans": "kmeans", "MiniBatchKMeans": "minibatch", "PCA": "pca"}

if TYPE_CHECKING:
    from ._estimators.kmeans import KMeans as KMeans
    from ._estimators.minibatch import MiniBatchKMeans as MiniBatchKMeans
    from ._estimators.pca import PCA as PCA
else:

    def __getattr__(name: str) -> Any:
        if name not in _ESTIMATORS:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        globals()[name] = getattr(import_module(f"._estimators.{_ESTIMATORS[name]}", __name__), name)
        return globals()[name]
