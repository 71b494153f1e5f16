"""Operations on the centred, scaled and weighted rows, which are never formed."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from .. import _kernels
from .._kernels.rows import Rows
from .._scaling import Array, Moments


@dataclass
class Centring:
    """The mapping ``(x - shift - offset) · gain``.

    Kernels subtract `shift` from stored values and `offset` is applied by algebra. That cancels little: a
    column can lie far from zero, relative to its spread, only if it is stored in every row.
    """

    shift: Array
    offset: Array
    gain: Array

    @classmethod
    def of(cls, moments: Moments, full: NDArray[np.bool_], scale: bool) -> "Centring":
        shift = np.where(full, moments.mean, 0.0)
        gain = 1 / moments.scale if scale else np.ones(len(shift))
        return cls(shift, (moments.shift - shift) + moments.offset, gain)

    def _fold(self, vectors: Array) -> tuple[Array, Array]:
        matrix = vectors * self.gain
        return matrix.T, -np.einsum("ij,j->i", matrix, self.offset)

    def _unfold(self, combinations: Array, sums: Array) -> Array:
        for combination, total in zip(combinations, sums, strict=True):
            combination -= total * self.offset
        combinations *= self.gain
        return combinations

    def times_scatter(self, rows: Rows, vectors: Array, single: bool, threads: int) -> Array:
        """Each vector times the scatter matrix, in one pass. The results for blocks of rows add up."""
        matrix, offset = self._fold(vectors)
        return self._unfold(*_kernels.pca.combine(rows, self.shift, threads, None, matrix, offset, single))

    def combinations(self, rows: Rows, vectors: Array, single: bool, threads: int) -> Array:
        """``vectors @ A``, where A holds the mapped rows times the roots of their weights."""
        given = np.ascontiguousarray(vectors.T)
        if rows.weight_array is not None:
            given = given / np.sqrt(np.where(rows.weight_array > 0, rows.weight_array, np.inf))[:, None]
        return self._unfold(*_kernels.pca.combine(rows, self.shift, threads, given, single=single))

    def scores(self, rows: Rows, vectors: Array, single: bool, threads: int) -> Array:
        """``vectors @ A.T``."""
        matrix, offset = self._fold(vectors)
        scores = np.empty((rows.n, len(vectors)))
        _kernels.pca.project(rows, self.shift, matrix, offset, scores, threads, single)
        if rows.weight_array is not None:
            scores *= np.sqrt(rows.weight_array)[:, None]
        return np.ascontiguousarray(scores.T)

    def window(self, rows: Rows, first: int, count: int, column: int, width: int) -> Array:
        """A rectangle of A."""
        values = _kernels.pca.read_window(rows, first, count, column, width)
        columns = slice(column, column + width)
        values -= self.shift[columns]
        values -= self.offset[columns]
        values *= self.gain[columns]
        if rows.weight_array is not None:
            values *= np.sqrt(rows.weight_array[first : first + count])[:, None]
        return values
