"""Exact, fast k-means and PCA for NumPy."""

from ._config import show_config

__version__ = "0.1.0"

__all__ = ["show_config"]
