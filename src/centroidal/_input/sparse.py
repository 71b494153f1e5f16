"""SciPy sparse input, as CSR whose indices the kernels can trust."""

from typing import Any

import numpy as np


def _check_compressed(X: Any) -> None:
    """SciPy's own routines, like the kernels, index with these arrays unchecked."""
    lines, width = X.shape if X.format == "csr" else X.shape[::-1]
    starts, indices = X.indptr, X.indices
    if any(part.ndim != 1 or part.dtype not in (np.int32, np.int64) for part in (starts, indices)):
        raise ValueError("the sparse matrix is malformed: its indices must be int32 or int64")
    stored = min(len(indices), len(X.data))
    if len(starts) != lines + 1 or starts[0] != 0 or starts[-1] > stored or (starts[1:] < starts[:-1]).any():
        raise ValueError("the sparse matrix is malformed: indptr does not describe its entries")
    used = indices[: starts[-1]]
    if len(used) and (used.min() < 0 or used.max() >= width):
        raise ValueError(f"the sparse matrix is malformed: it has an index outside 0 to {width - 1}")


def canonical_csr(X: Any) -> Any:
    """CSR with sorted indices and no repeats. `X` is left as it was."""
    if X.dtype.kind not in "fiub":
        raise TypeError(
            f"X must hold real numbers, not {'complex numbers' if X.dtype.kind == 'c' else X.dtype}"
        )
    if X.format in ("csr", "csc"):
        _check_compressed(X)
        # A new wrapper, because SciPy caches has_canonical_format and users edit the arrays.
        X = type(X)((X.data, X.indices, X.indptr), shape=X.shape)
    elif X.format == "coo":
        X = type(X)((X.data, (X.row, X.col)), shape=X.shape)  # the constructor checks the indices
    elif X.format == "bsr":
        X = X.copy()
        X.check_format()
    csr = X.tocsr()
    if not csr.has_canonical_format:
        csr = csr.copy() if csr is X else csr
        csr.sum_duplicates()
    return csr
