"""Exact, fast k-means and PCA for NumPy."""

from ._config import show_config
from ._pca import PCAResult, pca

__version__ = "0.1.0"

__all__ = ["PCAResult", "pca", "show_config"]
