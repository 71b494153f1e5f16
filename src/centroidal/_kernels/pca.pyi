from typing import Any, NoReturn, TypeAlias

import numpy as np
from numpy.typing import NDArray

from .rows import Rows

_Array: TypeAlias = NDArray[np.float64]
_Mapping: TypeAlias = tuple[_Array | None, _Array | None, _Array | None]

def read_window(
    rows: Rows, mapping: _Mapping, first: int, count: int, column: int, width: int, threads: int
) -> _Array: ...
def typical_row(rows: Rows) -> _Array: ...
def column_sums(rows: Rows, shift: _Array, threads: int) -> _Array: ...
def scatter(
    rows: Rows, shift: _Array | None, bits: int, threads: int
) -> tuple[_Array, _Array, _Array] | None: ...
def refuse(rows: Rows) -> NoReturn: ...
def sparse_scatter(rows: Rows, shift: _Array | None, threads: int) -> _Array: ...
def project(
    rows: Rows,
    mapping: _Mapping | None,
    matrix: _Array,
    out: NDArray[np.floating[Any]],
    threads: int,
    added: _Array | None = None,
    stretch: _Array | None = None,
    single: bool = False,
    first: int = 0,
    densify: bool = False,
) -> bool: ...
def residuals(
    rows: Rows, shift: _Array, scale: _Array, components: _Array, kept: _Array, units: _Array, threads: int
) -> _Array: ...
def combine(
    rows: Rows,
    mapping: _Mapping | None,
    threads: int,
    given: _Array | None = None,
    matrix: _Array | None = None,
    single: bool = False,
) -> _Array: ...
def fix_signs(vectors: _Array) -> None: ...
def subtract_outer(matrix: _Array, vector: _Array, weight: float) -> None: ...

class Tridiagonal:
    def __init__(self, matrix: _Array, threads: int) -> None: ...
    def values(self, count: int) -> _Array: ...
    def vectors(self, values: _Array) -> _Array: ...
