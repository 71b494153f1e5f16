"""Data of any container, as rows that the kernels can read."""

import mmap
import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._kernels.rows import Rows
from .arrays import real_array
from .frames import frame_columns, frame_names
from .sparse import sparse_rows


def _is_sparse(X: Any) -> bool:
    # Nobody holds a sparse matrix without having imported scipy.sparse, which is slow to import.
    return "scipy.sparse" in sys.modules and sys.modules["scipy.sparse"].issparse(X)


def _is_mapped(array: Any) -> bool:
    while isinstance(array, (np.ndarray, memoryview)):
        array = array.base if isinstance(array, np.ndarray) else array.obj
    return isinstance(array, mmap.mmap)


def check_shape(shape: tuple[int, ...], what: str) -> None:
    if len(shape) != 2:
        hint = f"; for an image or a stack use {what}.reshape(-1, {shape[-1]})" if len(shape) > 2 else ""
        raise ValueError(f"{what} must have rows and columns, but its shape is {shape}{hint}")
    if 0 in shape:
        raise ValueError(f"{what} is empty: its shape is {shape}")


def open_rows(X: Any, sample_weight: Any = None, what: str = "X", any_order: bool = False) -> Rows:
    """Describe an array, list, frame or sparse matrix. A 1-D input is one column.

    Missing and infinite values are found later, by the first kernel that reads them. Plain labels do not
    depend on the order of a sparse row's entries, so for those `any_order` spares a sorted copy.
    """
    if type(X) is np.ndarray and X.ndim == 2 and X.size and X.dtype.kind in "fiub":  # the usual case, quickly
        rows = Rows(X, None, X.base is not None and _is_mapped(X))
    elif (names := frame_names(X)) is not None:
        check_shape(X.shape, what)
        rows = Rows(frame_columns(X), names)
    elif _is_sparse(X):
        check_shape(X.shape, what)
        rows = sparse_rows(X, any_order)
    else:
        array = real_array(X, what)
        if array.ndim == 1:
            array = array[:, None]
        check_shape(array.shape, what)
        rows = Rows(array, None, _is_mapped(array))
    return rows if sample_weight is None else rows.weighted(open_weights(sample_weight, rows.n))


def open_matching(
    X: Any,
    width: int,
    names: tuple[Any, ...] | None,
    sample_weight: Any = None,
    what: str = "X",
    any_order: bool = False,
) -> Rows:
    """Describe data for a model that was fitted on `width` columns. Named columns are matched by name."""
    found = None if names is None else frame_names(X)
    if names is not None and found is not None and found != names:
        X = _reordered(X, found, names, what)
    rows = open_rows(X, sample_weight, what, any_order)
    if rows.d != width:
        hint = f"; for a single row pass [{what}]" if (rows.n, rows.d) == (width, 1) else ""
        raise ValueError(f"{what} has {rows.d} columns, but {width} are expected{hint}")
    return rows


def _reordered(frame: Any, found: tuple[Any, ...], names: tuple[Any, ...], what: str) -> Any:
    if found == tuple(range(len(found))) and not set(found) & set(names):
        return frame  # pandas' default labels are positions, not names
    if names == tuple(range(len(names))) and not set(found) & set(names):
        return frame
    present, expected = set(found), set(names)
    if present != expected:
        raise ValueError(
            f"the columns of {what} differ from those fitted: "
            f"missing {[name for name in names if name not in present]}, "
            f"unexpected {[name for name in found if name not in expected]}"
        )
    if len(present) < len(found) or len(expected) < len(names):
        raise ValueError(f"the columns of {what} cannot be matched by name, because some names repeat")
    return frame[list(names)]


def open_weights(sample_weight: Any, n: int) -> NDArray[np.float64]:
    """One finite, non-negative float64 weight for each of `n` rows. A scalar applies to all."""
    weights = real_array(sample_weight, "sample_weight")
    if weights.ndim == 0:
        weights = np.full(n, weights)
    if weights.shape != (n,):
        raise ValueError(
            f"sample_weight must have one weight for each of {n} rows, not shape {weights.shape}"
        )
    weights = np.require(weights, np.float64, ["C", "A"])
    check_largest_weight(largest_weight(weights))
    return weights


def largest_weight(weights: NDArray[np.float64], first_row: int = 0) -> float:
    """Also refuses any that is negative or not finite."""
    largest = float(weights.max())
    if not (weights.min() >= 0 and largest < np.inf):
        row = np.flatnonzero(~((weights >= 0) & (weights < np.inf)))[0]
        raise ValueError(
            f"sample_weight must be finite and not negative, but row {first_row + row} has {weights[row]}"
        )
    return largest


def check_largest_weight(largest: float) -> None:
    if largest == 0:
        raise ValueError("sample_weight is zero for every row; at least one weight must be non-zero")
    if not 1e-100 < largest < 1e100:
        raise ValueError(f"the largest sample_weight is {largest:g}; rescale it into 1e-100 to 1e100")
