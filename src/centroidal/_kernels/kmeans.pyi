from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import DTypeLike, NDArray

from .fitted import Fitted
from .rows import Rows

_Floats: TypeAlias = NDArray[np.float64]

AMPLE_SWAPS: int

class Points:
    rows: Rows

def prepare(rows: Rows, k: int, threads: int) -> Points: ...
def sample(points: Points, k: int, size: int, spherical: bool, seed: int) -> Points: ...
def check_values(rows: Rows) -> None: ...
def loaded(rows: Rows, threads: int) -> _Floats: ...
def subset(rows: Rows, index: NDArray[np.intp]) -> Rows: ...
def fit(
    points: Points,
    sample: Points | None,
    swaps_by_k: dict[int, int],
    given: Rows | None,
    start: int,
    restarts: int,
    max_iter: int,
    tol: float,
    column_share: float,
    policy: int,
    single: bool,
    spherical: bool,
    ordered: bool,
    seed: int,
    watcher: Callable[[float], object] | None,
) -> list[Fitted]: ...
def assign(
    rows: Rows, centers: Rows, threads: int, measure: bool = False
) -> tuple[NDArray[np.int32], Any]: ...
def distances(rows: Rows, centers: Rows, threads: int, dtype: DTypeLike) -> NDArray[Any]: ...
def update(
    rows: Rows, labels: NDArray[np.int32], k: int, policy: int, seed: int, threads: int
) -> tuple[NDArray[Any], list[bool]]: ...
def chunk_totals(
    rows: Rows, first: int, centers: _Floats, labels: NDArray[np.int32] | None, threads: int
) -> tuple[_Floats, NDArray[np.uint64]]: ...
def chunk_offers(
    rows: Rows,
    assigned: _Floats,
    labels: NDArray[np.int32] | None,
    centers: _Floats,
    wanted: int,
    policy: int,
    spherical: bool,
    random: int,
    threads: int,
) -> list[tuple[float, int, _Floats]]: ...
def chunk_sample(
    rows: Rows, mapped: Rows, rough: Rows | None, size: int, seed: int, threads: int
) -> Rows | None: ...

class Remote:
    def __init__(
        self, chunks: Any, k: int, d: int, total_weight: float, policy: int, single: bool, spherical: bool
    ) -> None: ...
    def descend(
        self,
        start: Rows,
        max_iter: int,
        tol: float,
        ordered: bool,
        seed: int,
        restart: int,
        watcher: Callable[[float], object] | None,
    ) -> Fitted: ...
    def means(self, seed: int) -> tuple[NDArray[Any], list[bool]]: ...

class Line:
    n: int
    def __init__(self, values: _Floats, weights: _Floats | None, threads: int) -> None: ...
    def centers(self, k: int, largest_k: int) -> _Floats: ...

def absorb(
    rows: Rows, labels: NDArray[np.int32], means: _Floats, kept: _Floats, totals: _Floats, threads: int
) -> None: ...
