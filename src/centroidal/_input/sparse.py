"""SciPy sparse input, as CSR whose indices the kernels can trust."""

from typing import Any

import numpy as np

from .._kernels.rows import count_rows, group_by_row, is_canonical, tidy_rows


def canonical_csr(X: Any) -> Any:
    """CSR with sorted indices and no repeats: `X` itself, or else a copy.

    SciPy's `has_canonical_format` is not consulted: it is cached, and users edit the arrays.
    """
    if X.dtype.kind not in "fiub":
        raise TypeError(
            f"X must hold real numbers, not {'complex numbers' if X.dtype.kind == 'c' else X.dtype}"
        )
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
    if ordered and X.format == "csr" and len(X.data) == len(indices) == starts[-1]:
        return X
    return _rebuilt(X, structure, int(starts[-1]), ordered)


def _rebuilt(X: Any, structure: tuple[Any, Any], count: int, ordered: bool) -> Any:
    from scipy.sparse import csr_array

    n, d = X.shape
    index = np.result_type(*structure, np.int32 if max(n, d, count) < 2**31 else np.int64)
    # Only editing gives a matrix float16 or swapped values, which cannot be added as they are.
    dtype = np.dtype(np.float64) if X.dtype.char == "e" else X.dtype.newbyteorder("=")
    added_as = dtype if dtype.kind == "f" else f"u{dtype.itemsize}"
    first, second = (np.require(part, index, ["A"]) for part in structure)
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
    return csr
