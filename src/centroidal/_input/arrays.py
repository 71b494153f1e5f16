"""Anything array-like, as a NumPy array of real numbers."""

import decimal
import numbers
from typing import Any

import numpy as np
from numpy.typing import NDArray

_KINDS = {"c": "complex numbers", "U": "text", "S": "text", "T": "text", "M": "dates", "m": "time spans"}
_NUMBERS = (numbers.Real, decimal.Decimal, np.bool_, type(None))


def _place(index: Any) -> str:
    index = [int(i) for i in index]
    return (
        f" in column {index[1]}, row {index[0]}"
        if len(index) == 2
        else f" in row {index[0]}"
        if index
        else ""
    )


def _from_objects(array: NDArray[Any], what: str) -> NDArray[np.float64]:
    # astype would quietly read "1.5" as a number, so look at the types first.
    if not all(issubclass(kind, _NUMBERS) for kind in set(map(type, array.flat))):
        index, value = next((i, v) for i, v in np.ndenumerate(array) if not isinstance(v, _NUMBERS))
        found = "text" if isinstance(value, str | bytes) else type(value).__name__
        raise TypeError(f"{what} must hold real numbers, but has {found} ({value!r}){_place(index)}")
    try:
        return array.astype(np.float64)
    except OverflowError as error:
        raise ValueError(f"{what} has an integer that is too large for float64") from error


def real_array(values: Any, what: str) -> NDArray[Any]:
    """`values` itself where it already is such an array, in any dtype and layout."""
    if type(values) is np.ndarray and values.dtype.kind in "fiub":
        return values
    if hasattr(values, "mask") and isinstance(values, np.ma.MaskedArray) and np.ma.is_masked(values):
        place = _place(np.argwhere(np.ma.getmaskarray(values))[0])
        raise ValueError(f"{what} has a masked entry{place}; drop or fill it first")
    try:
        array = np.asarray(values)
    except ValueError as error:
        raise ValueError(f"the rows of {what} must all have the same length") from error
    kind = array.dtype.kind
    if kind in "fiub":
        return array
    if kind in "OUS":
        return _from_objects(
            array if isinstance(values, np.ndarray) else np.asarray(values, dtype=object), what
        )
    raise TypeError(f"{what} must hold real numbers, not {_KINDS.get(kind, f'values of type {array.dtype}')}")
