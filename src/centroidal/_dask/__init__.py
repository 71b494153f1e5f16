"""The public calls on Dask arrays and frames. It is imported when the first one is passed.

Every chunk runs the ordinary kernels and returns a small summary. Scheduling and recovery are Dask's.
"""

from .chunks import open_chunks
from .kmeans import ChunkedJob, inertia_of, means
from .lazy import map_labels, map_rows
from .pca import ChunkedSource
from .sampling import spaced_rows

__all__ = [
    "ChunkedJob",
    "ChunkedSource",
    "inertia_of",
    "map_labels",
    "map_rows",
    "means",
    "open_chunks",
    "spaced_rows",
]
