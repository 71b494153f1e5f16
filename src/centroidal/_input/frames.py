"""pandas and Polars frames, read column by column so that mixed types need no common copy."""

import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .arrays import real_array

# Visiting a column costs as much as copying this many rows of it, so a shorter frame is copied whole,
SHORT_ROWS = 4096
# if it has no more values than this.
COPIED_VALUES = 2**22


def _is_frame(X: Any, library: str) -> bool:
    return library in sys.modules and isinstance(X, sys.modules[library].DataFrame)


def frame_names(X: Any) -> tuple[Any, ...] | None:
    """The column labels, or None if `X` is not a frame."""
    if _is_frame(X, "pandas"):
        return tuple(X.columns.tolist())
    return tuple(X.columns) if _is_frame(X, "polars") else None


def _not_numeric(name: Any, dtype: Any) -> TypeError:
    return TypeError(f"column {name!r} holds {dtype}, not real numbers; drop or encode it first")


def _pandas_column(name: Any, series: Any) -> NDArray[Any]:
    dtype = series.dtype
    if dtype.kind in "fiub":
        if isinstance(dtype, np.dtype) or not series.hasnans:
            return np.asarray(series.to_numpy(getattr(dtype, "numpy_dtype", None)))
        return np.asarray(series.to_numpy(np.float64, na_value=np.nan))
    if dtype == np.dtype(object) or "decimal" in str(dtype):
        return real_array(series.to_numpy(object, na_value=np.nan), f"column {name!r}")
    raise _not_numeric(name, dtype)


def _polars_column(series: Any) -> NDArray[Any]:
    polars, dtype = sys.modules["polars"], series.dtype
    if not (dtype.is_numeric() or dtype == polars.Boolean):
        raise _not_numeric(series.name, dtype)
    if series.null_count() or dtype.is_decimal() or "128" in type(dtype).__name__:
        series = series.cast(polars.Float64)
    return np.asarray(series.to_numpy())


def _pandas_values(frame: Any, short: bool) -> NDArray[Any] | list[NDArray[Any]]:
    dtypes = set(frame.dtypes.tolist())
    if all(isinstance(dtype, np.dtype) and dtype.kind in "fiub" for dtype in dtypes):
        if short:
            return np.asarray(frame.to_numpy(None if len(dtypes) == 1 else np.float64))
        head = frame.iloc[:1]
        if len(dtypes) == 1 and np.may_share_memory(head.to_numpy(), head.iloc[:, 0].to_numpy()):
            return np.asarray(frame.to_numpy())  # one block, so this is a view
    return [_pandas_column(name, series) for name, series in frame.items()]


def _polars_values(frame: Any, short: bool) -> NDArray[Any] | list[NDArray[Any]]:
    polars, kinds = sys.modules["polars"], set(map(type, frame.dtypes))
    # With these the common type is float32 only if every column's is, and nulls become NaN.
    if short and (kinds == {polars.Float32} or kinds <= {polars.Float64, polars.Int64}):
        return np.asarray(frame.to_numpy())
    return [_polars_column(series) for series in frame.get_columns()]


def frame_columns(frame: Any) -> NDArray[Any] | list[NDArray[Any]]:
    """The values as one matrix where that is cheap, and otherwise as an array for each column."""
    n, d = frame.shape
    values = _pandas_values if _is_frame(frame, "pandas") else _polars_values
    return values(frame, n <= SHORT_ROWS and n * d <= COPIED_VALUES)
