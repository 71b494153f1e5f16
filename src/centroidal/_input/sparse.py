"""SciPy sparse input, as CSR whose indices the kernels can trust."""

from typing import Any

import numpy as np

from .._kernels.rows import Rows, count_rows, group_by_row, has_repeats, is_canonical, tidy_rows


def sparse_rows(X: Any, any_order: bool = False) -> Rows:
    """CSR with no repeats, and sorted indices unless `any_order` will do: `X` itself, or else a copy.

    SciPy's `has_canonical_format` is not consulted: it is cached, and users edit the arrays.
    """
    if X.dtype.kind not in "fiub":
        raise TypeError(
            f"X must hold real numbers, not {'complex numbers' if X.dtype.kind == 'c' else X.dtype}"
        )
    given = X
    if X.format == "bsr":
        X = X.copy()
        X.check_format()  # the conversion would index unchecked
    if X.format not in ("csr", "csc", "coo"):
        X = X.tocsr()
    structure = (X.row, X.col) if X.format == "coo" else (X.indices, X.indptr)
    if X.data.ndim != 1 or any(
        part.ndim != 1 or part.dtype not in (np.int32, np.int64) for part in structure
    ):
        raise ValueError("the sparse matrix is malformed: it needs 1-D arrays, and int32 or int64 indices")
    if X.format == "coo":
        if not len(X.row) == len(X.col) == len(X.data):
            raise ValueError("the sparse matrix is malformed: row, col and data differ in length")
        return _rebuilt(X, structure, len(X.data), False)
    indices, starts = map(np.ascontiguousarray, structure)
    lines, width = X.shape if X.format == "csr" else X.shape[::-1]
    ordered = is_canonical(starts, indices, min(len(indices), len(X.data)), lines, width)
    if X.format == "csr" and len(X.data) == len(indices) == starts[-1]:
        if ordered:
            return Rows(X, None, X is not given)
        # The search for repeats keeps a mark for each column, which only many entries repay.
        if any_order and width <= len(indices) and not has_repeats(*_alike(X, (starts, indices)), width):
            return Rows(X, None, X is not given, unsorted=True)
    return _rebuilt(X, structure, int(starts[-1]), ordered)


def _alike(X: Any, structure: tuple[Any, Any]) -> tuple[Any, Any]:
    """Both index arrays, aligned and in a type that holds any row, column or count of entries."""
    index = np.result_type(*structure, np.int32 if max(*X.shape, len(X.data)) < 2**31 else np.int64)
    return np.require(structure[0], index, ["A"]), np.require(structure[1], index, ["A"])


def _rebuilt(X: Any, structure: tuple[Any, Any], count: int, ordered: bool) -> Rows:
    from scipy.sparse import csr_array

    n, d = X.shape
    first, second = _alike(X, structure)
    index = first.dtype
    # Only editing gives a matrix float16 or swapped values, which cannot be added as they are.
    dtype = np.dtype(np.float64) if X.dtype.char == "e" else X.dtype.newbyteorder("=")
    added_as = dtype if dtype.kind == "f" else f"u{dtype.itemsize}"
    old = np.require(X.data, dtype, ["A"]).view(added_as), first, second
    new = values, indices, starts = np.empty(count, added_as), np.empty(count, index), np.zeros(n + 1, index)
    if X.format != "csr":
        if count_rows(first[:count], starts) and X.format == "coo":
            old = old[0], second, starts
        else:
            group_by_row(*old, *new, d, X.format == "csc")
            old = new
    if not (ordered and X.format == "csc"):
        tidy_rows(*old, *new, d, dtype.kind == "b")
    csr: Any = csr_array((n, d))  # given the arrays, the constructor might copy them
    csr.data, csr.indices, csr.indptr = values[: starts[-1]].view(dtype), indices[: starts[-1]], starts
    return Rows(csr, None, True)
