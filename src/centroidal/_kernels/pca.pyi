from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from .rows import Rows

_Array: TypeAlias = NDArray[np.float64]

def read_window(rows: Rows, first: int, count: int, column: int, width: int) -> _Array: ...
def typical_row(rows: Rows) -> _Array: ...
def column_sums(rows: Rows, shift: _Array, threads: int) -> _Array: ...
