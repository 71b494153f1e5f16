"""Matplotlib plots of results. Each draws on the Axes given, or on a new one, and returns it."""

try:
    import matplotlib  # noqa: F401
except ImportError as error:
    raise ImportError("plots need Matplotlib: pip install 'centroidal[plot]'") from error

from .biplot import biplot
from .clusters import clusters
from .curves import elbow, history, restarts, variance

__all__ = ["biplot", "clusters", "elbow", "history", "restarts", "variance"]
