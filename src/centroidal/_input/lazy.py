"""Dask collections, which are handed to their adapter instead of being opened."""

import sys
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

T = TypeVar("T")


def is_lazy(X: Any) -> bool:
    """Whether `X` is a Dask collection, which must not be gathered."""
    return type(X) is not np.ndarray and "dask" in sys.modules and sys.modules["dask"].is_dask_collection(X)


def lazily(method: Callable[..., T], X: Any, n_threads: int | None) -> T:
    """A Dask array of what `method` gives for each chunk."""
    from .._dask import map_rows

    return map_rows(method, X, n_threads)  # type: ignore[no-any-return]
