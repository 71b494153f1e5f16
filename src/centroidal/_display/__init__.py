"""Short summaries of results, for terminals and notebooks."""

from .summaries import of_kmeans, of_pca, of_sweep

__all__ = ["of_kmeans", "of_pca", "of_sweep"]
