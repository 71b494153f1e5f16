"""The triangular factor of blocks of rows. It adds up as their scatter matrix does, but squares nothing."""

from dataclasses import dataclass

import numpy as np

from .. import _kernels
from .._kernels.rows import Rows
from .._scaling import Array, Moments, column_moments
from . import lapack
from .centring import Centring
from .eigen import all_pairs
from .matrices import multiply, spans, triangle
from .scatter import LEAST_WORK_FOR_SHORTCUTS, rotated_scatter, scatter_of
from .spectrum import Goal, Spectrum


@dataclass
class Factor:
    """The moments of some rows and a matrix R with RᵀR = Σw(x - mean)(x - mean)ᵀ. ``a + b`` describes both.

    R has no more rows than columns, and the singular values of the centred rows, the tiny ones included.
    """

    moments: Moments
    matrix: Array
    single: bool  # every block was float32

    def __add__(self, other: "Factor") -> "Factor":
        stacked = np.vstack([self.matrix, other.matrix, self.moments.gap(other.moments)])
        return Factor(self.moments + other.moments, triangle(stacked), self.single and other.single)


def householder_factor(rows: Rows, threads: int) -> Factor:
    """Blocked QR of the centred rows."""
    moments = column_moments(rows, threads)
    centring = Centring.of(moments, True, False)
    factor = np.empty((0, rows.d))
    for first, count in spans(rows.n, max(2 * rows.d, 2**16 // rows.d)):
        block = _kernels.pca.read_window(rows, centring, first, count, 0, rows.d, threads)
        factor = triangle(np.vstack([factor, block]))
    return Factor(moments, factor, rows.single)


def _correlation_pairs(matrix: Array, sizes: Array, threads: int) -> tuple[Array, Array, Array]:
    """The eigenpairs of the matrix once its columns have one size, and the lengths that were divided out."""
    lengths = np.sqrt(np.maximum(sizes, 0))
    gain = 1 / np.where(lengths > 0, lengths, np.inf)
    return *all_pairs(matrix * gain * gain[:, None], threads), lengths


def rotated_factor(rows: Rows, threads: int) -> Factor:
    """Cholesky QR in two passes, which is as accurate as Householder's and runs on the tiles.

    Each column of the factor is accurate relative to its own length, so it may still be scaled.
    """
    first_pass = scatter_of(rows, False, threads)
    _, basis, lengths = _correlation_pairs(first_pass.matrix, first_pass.sizes, threads)
    directions = basis / np.where(lengths > 0, lengths, np.inf)
    inner = rotated_scatter(rows, Centring.of(first_pass.moments, True, False), directions, threads)
    values, vectors, inner_lengths = _correlation_pairs(inner, inner.diagonal(), threads)
    root = np.sqrt(np.maximum(values, 0))[:, None] * vectors * inner_lengths
    return Factor(first_pass.moments, multiply(root, basis, threads) * lengths, rows.single)


def summarize(rows: Rows, threads: int) -> Factor:
    """Summarise a block of rows without losing any of its spectrum."""
    if rows.n < 4 * rows.d or rows.n * rows.d**2 < LEAST_WORK_FOR_SHORTCUTS:
        return householder_factor(rows, threads)
    return rotated_factor(rows, threads)


def factor_spectrum(factor: Array, goal: Goal) -> Spectrum:
    """From the SVD of a matrix that has at least `goal.most` rows."""
    work = 12 * factor.size * min(factor.shape)
    _, singular, vectors = lapack.call(work, np.linalg.svd, factor, full_matrices=False)
    return goal.head(singular**2, vectors)
