"""Operations on the centred, scaled and weighted rows, which are never formed."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .. import _kernels
from .._kernels.rows import Rows
from .._scaling import Array, Moments

# A mean within five deviations of zero can be taken out by algebra, which saves a copy of every block.
NEAR = 25


class Centring(NamedTuple):
    """The mapping ``(x - shift - offset) · gain``. A stands for the mapped rows times their weights' roots.

    Kernels subtract `shift` from stored values, and take `offset` out by algebra. That cancels little: a
    sparse column can lie far from zero, relative to its spread, only if it is stored in every row.
    """

    shift: Array | None
    offset: Array
    gain: Array | None

    @classmethod
    def of(cls, moments: Moments, full: NDArray[np.bool_] | bool, scale: bool) -> "Centring":
        mean, gain = moments.mean, 1 / moments.scale if scale else None
        far = full & (abs(mean) > np.sqrt(moments.squares * (NEAR / (moments.weight or 1.0))))
        if not far.any():
            return cls(None, mean, gain)
        shift = np.where(far, mean, 0.0)
        return cls(shift, (moments.shift - shift) + moments.offset, gain)

    def times_scatter(self, rows: Rows, vectors: Array, single: bool, threads: int) -> Array:
        """``vectors @ A.T @ A``, in one pass. The results for blocks of rows add up."""
        return _kernels.pca.combine(rows, self, threads, matrix=vectors.T, single=single)

    def combinations(self, rows: Rows, vectors: Array, threads: int) -> Array:
        """``vectors @ A``."""
        given = np.ascontiguousarray(vectors.T)
        if rows.weight_array is not None:
            given = given / np.sqrt(np.where(rows.weight_array > 0, rows.weight_array, np.inf))[:, None]
        return _kernels.pca.combine(rows, self, threads, given)

    def scores(self, rows: Rows, vectors: Array, threads: int) -> Array:
        """``vectors @ A.T``."""
        scores = np.empty((rows.n, len(vectors)))
        _kernels.pca.project(rows, self, vectors.T, scores, threads)
        if rows.weight_array is not None:
            scores *= np.sqrt(rows.weight_array)[:, None]
        return np.ascontiguousarray(scores.T)
