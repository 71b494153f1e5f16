from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

def structure_of(starts: NDArray[Any], indices: NDArray[Any], stored: int, width: int) -> str: ...

class Rows:
    n: int
    d: int
    nbytes: int
    sparse: bool
    single: bool
    normalize: bool
    source: Any
    names: tuple[Any, ...] | None
    weight_array: NDArray[np.float64] | None
    total_weight: float
    def __init__(self, source: Any, names: tuple[Any, ...] | None = None, on_disk: bool = False) -> None: ...
    def weighted(self, weights: NDArray[np.float64]) -> Rows: ...
    def mapped(
        self, shift: ArrayLike | None = None, gain: ArrayLike | None = None, normalize: bool = False
    ) -> Rows: ...
    @property
    def dtype(self) -> type[np.floating[Any]]: ...
