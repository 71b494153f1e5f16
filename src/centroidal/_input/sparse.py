"""SciPy sparse input, as CSR whose indices the kernels can trust."""

from typing import Any

import numpy as np

from .._kernels.rows import structure_of


def _is_canonical(X: Any) -> bool:
    """Also refuses malformed arrays, which SciPy's routines and the kernels would index with unchecked.

    SciPy's `has_canonical_format` will not do: it is cached, and users edit the arrays.
    """
    lines, width = X.shape if X.format == "csr" else X.shape[::-1]
    if any(part.ndim != 1 or part.dtype not in (np.int32, np.int64) for part in (X.indptr, X.indices)):
        raise ValueError("the sparse matrix is malformed: its indices must be int32 or int64")
    starts, indices = np.ascontiguousarray(X.indptr), np.ascontiguousarray(X.indices)
    found = "bad indptr"
    if len(starts) == lines + 1 and X.data.ndim == 1:
        found = structure_of(starts, indices, min(len(indices), len(X.data)), width)
    if found == "bad indptr":
        raise ValueError("the sparse matrix is malformed: indptr does not describe its entries")
    if found == "bad index":
        raise ValueError(f"the sparse matrix is malformed: it has an index outside 0 to {width - 1}")
    return found == "canonical"


def canonical_csr(X: Any) -> Any:
    """CSR with sorted indices and no repeats. `X` is left as it was."""
    if X.dtype.kind not in "fiub":
        raise TypeError(
            f"X must hold real numbers, not {'complex numbers' if X.dtype.kind == 'c' else X.dtype}"
        )
    if X.format in ("csr", "csc"):
        if _is_canonical(X) and X.format == "csr" and len(X.data) == len(X.indices) == X.indptr[-1]:
            return X
        X = type(X)((X.data, X.indices, X.indptr), shape=X.shape)  # without any cached flags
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
