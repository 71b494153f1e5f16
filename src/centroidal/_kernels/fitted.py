"""What a k-means kernel returns."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray


class Fitted(NamedTuple):
    centers: NDArray[Any]  # in the space of the distances, which may not be the user's units
    labels: NDArray[np.int32]
    sizes: NDArray[np.int64]
    cluster_inertias: NDArray[np.float64]
    inertia: float
    history: NDArray[np.float64]
    converged: bool
    restarts: NDArray[np.float64]
    empty: int  # clusters with no weight
