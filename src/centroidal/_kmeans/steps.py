"""The two textbook steps, on their own."""

import warnings
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import _input, _kernels
from .._input.arrays import real_array
from .._input.options import RandomState
from .effort import threads_for
from .options import POLICIES, check_k


def check_labels(labels: ArrayLike, k: int) -> NDArray[Any]:
    array = real_array(labels, "labels")
    if array.dtype.kind == "f" and not np.array_equal(array, np.floor(array)):
        raise ValueError("labels must be whole numbers")
    if array.size and not 0 <= array.min() <= array.max() < k:
        raise ValueError(
            f"labels must lie between 0 and {k - 1}, not between {array.min()} and {array.max()}"
        )
    return array


def open_labels(labels: ArrayLike, k: int) -> NDArray[np.int32]:
    return np.require(check_labels(labels, k), np.int32, ["C", "A"])


def assign(X: Any, centers: Any, *, n_threads: int | None = None) -> NDArray[np.int32]:
    """Label each row with its nearest centre.

    Parameters
    ----------
    X : array-like or sparse matrix of shape (n, d)
    centers : array-like of shape (k, d)
    n_threads : int, optional

    Returns
    -------
    int32 array of shape (n,)
        The centre at the least float64 distance. Ties go to the lowest index.
    """
    if _input.is_lazy(X):
        held = centers.compute() if _input.is_lazy(centers) else centers
        return _input.lazily(partial(assign, centers=held), X, n_threads)
    given = _input.open_rows(centers, what="centers")
    rows = _input.open_matching(X, given.d, given.names, any_order=True)
    return _kernels.kmeans.assign(rows, given, threads_for(rows, given.n, n_threads))[0]


def _means(
    X: Any, labels: Any, k: int, sample_weight: Any, policy: int, seed: int, n_threads: int | None
) -> tuple[NDArray[Any], list[bool]]:
    rows = _input.open_rows(X, sample_weight)
    k = check_k(k, rows.n)
    checked = open_labels(labels, k)
    if checked.shape != (rows.n,):
        raise ValueError(f"labels must have one entry for each of {rows.n} rows, not shape {checked.shape}")
    threads = _input.thread_count(n_threads, rows.n * rows.d)
    return _kernels.kmeans.update(rows, checked, k, policy, seed, threads)


def update(
    X: Any,
    labels: ArrayLike,
    k: int,
    *,
    sample_weight: ArrayLike | None = None,
    empty: str = "farthest",
    random_state: RandomState = None,
    n_threads: int | None = None,
) -> NDArray[Any]:
    """Move each centre to the weighted mean of its rows.

    Parameters
    ----------
    X : array-like or sparse matrix of shape (n, d)
    labels : integer array of shape (n,)
        From 0 to k - 1.
    k : int
    sample_weight : array of shape (n,), optional
    empty : "farthest", "random" or "drop"
        A cluster with no rows gets the row farthest from its own mean, gets a random row, or is left out.
    random_state : int, Generator or RandomState, optional
    n_threads : int, optional

    Returns
    -------
    array of shape (k, d)
        Summed in float64, and rounded once to float32 if `X` is float32.
    """
    policy, means = POLICIES.index(_input.choice("empty", empty, POLICIES)), _means
    if _input.is_lazy(X):
        from .._dask import means
    centers, placed = means(X, labels, k, sample_weight, policy, _input.seed(random_state), n_threads)
    if all(placed):
        return centers
    if empty == "drop":
        return centers[placed]
    warnings.warn(
        "there are too few distinct rows to fill the empty clusters; they repeat a centre", stacklevel=2
    )
    centers[~np.array(placed)] = centers[placed.index(True)]
    return centers
