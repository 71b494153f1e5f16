"""What a kernel raises about its input. Values are checked as they are read, to save a pass."""

import math
from typing import Any


class UnusableValue(ValueError):
    """A missing, infinite or overlarge value. Its ``args`` are the value, the row and the column."""

    args: tuple[float, int, Any]

    def __str__(self) -> str:
        value, row, column = self.args
        place = f"column {column!r}, row {row}"
        if math.isnan(value):
            return f"the input has NaN (a missing value) in {place}; drop or fill it first"
        if math.isinf(value):
            return f"the input has infinity in {place}"
        return f"the input has {value:g} in {place}; beyond 1e140 squares overflow, so rescale it first"
