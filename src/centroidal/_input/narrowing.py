"""Sparse rows without their empty columns. Hashed features leave most of them empty."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._kernels.rows import Rows

_STRETCH = 2**20  # indices handled at a time


def _stretches(indices: NDArray[Any]) -> Iterator[NDArray[Any]]:
    return (indices[start : start + _STRETCH] for start in range(0, len(indices), _STRETCH))


class Narrowing(NamedTuple):
    kept: NDArray[np.intp]
    d: int

    def narrowed(self, rows: Rows) -> Rows:
        """Unmapped rows that are zero outside the kept columns."""
        source = rows.source
        if not rows.sparse:
            return Rows(source[:, self.kept])
        numbers, indices = np.empty(self.d, source.indices.dtype), np.empty_like(source.indices)
        numbers[self.kept] = np.arange(len(self.kept))
        for old, new in zip(_stretches(source.indices), _stretches(indices), strict=True):
            new[:] = numbers[old]
        matrix = type(source)((rows.n, len(self.kept)))  # given the arrays, the constructor might copy them
        matrix.data, matrix.indices, matrix.indptr = source.data, indices, source.indptr
        narrow = Rows(matrix, None, True)
        return narrow if rows.weight_array is None else narrow.weighted(rows.weight_array)

    def widened(self, array: NDArray[Any], fill: float = 0) -> NDArray[Any]:
        """With the other columns put back in the last axis."""
        wide = np.zeros((*array.shape[:-1], self.d), array.dtype)
        if fill:
            wide[:] = fill
        wide[..., self.kept] = array
        return wide


def find_narrowing(rows: Rows, others: Sequence[Rows] = ()) -> Narrowing | None:
    """The columns that sparse rows or any `others` use, if that is under half of them."""
    if not rows.sparse or rows.d <= rows.source.nnz / 8 or any(isinstance(o.source, list) for o in others):
        return None
    used = np.zeros(rows.d, bool)
    for part in (rows, *others):
        if part.sparse:
            for indices in _stretches(part.source.indices):
                used[indices] = True
        else:
            used |= part.source.any(axis=0)
    kept = np.flatnonzero(used)
    return Narrowing(kept, rows.d) if 0 < len(kept) < rows.d / 2 else None
