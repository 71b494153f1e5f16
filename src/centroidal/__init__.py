"""Exact, fast k-means and PCA for NumPy."""

from ._config import show_config
from ._kmeans.elbow import elbow
from ._kmeans.fit import kmeans
from ._kmeans.result import KMeansResult
from ._kmeans.steps import assign, update
from ._kmeans.sweep import Sweep
from ._pca import PCAResult, pca

__version__ = "0.1.0"

__all__ = [
    "KMeansResult",
    "PCAResult",
    "Sweep",
    "assign",
    "elbow",
    "kmeans",
    "pca",
    "show_config",
    "update",
]
