from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

_Array: TypeAlias = NDArray[Any]

def is_canonical(indptr: _Array, indices: _Array, stored: int, lines: int, width: int) -> bool: ...
def has_repeats(starts: _Array, indices: _Array, width: int) -> bool: ...
def tidy_rows(
    old_values: _Array,
    old_indices: _Array,
    old_starts: _Array,
    values: _Array,
    indices: _Array,
    starts: _Array,
    width: int,
    logical: bool,
) -> None: ...
def count_rows(rows: _Array, starts: _Array) -> bool: ...
def group_by_row(
    old_values: _Array,
    rows: _Array,
    columns: _Array,
    values: _Array,
    indices: _Array,
    starts: _Array,
    width: int,
    compressed: bool,
) -> None: ...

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
    def __init__(
        self, source: Any, names: tuple[Any, ...] | None = None, frugal: bool = False, unsorted: bool = False
    ) -> None: ...
    def weighted(self, weights: NDArray[np.float64]) -> Rows: ...
    def mapped(
        self, shift: ArrayLike | None = None, gain: ArrayLike | None = None, normalize: bool = False
    ) -> Rows: ...
    @property
    def dtype(self) -> type[np.floating[Any]]: ...
