"""The scatter matrix of blocks of rows, in the quickest precision that the data allows."""

import math
from dataclasses import dataclass

import numpy as np

from .. import _kernels
from .._kernels.rows import Rows
from .._scaling import Array, Moments, survey_columns
from .centring import Centring
from .matrices import EPSILON, SLAB, spans

# Narrower rows are read from memory no faster than float64 multiplies them.
LEAST_WIDTH_FOR_SHORTCUTS = 17
LEAST_WORK_FOR_SHORTCUTS = 2e6


@dataclass
class Scatter:
    """The moments of some rows and Σw(x - mean)(x - mean)ᵀ. ``a + b`` describes both blocks.

    Entry (i, j) is right to ``noise · sqrt(sizes[i] · sizes[j])``.
    """

    moments: Moments
    matrix: Array
    sizes: Array
    noise: float

    def __add__(self, other: "Scatter") -> "Scatter":
        gap = self.moments.gap(other.moments)
        return Scatter(
            self.moments + other.moments,
            self.matrix + other.matrix + np.outer(gap, gap),
            self.sizes + other.sizes + gap * gap,
            max(self.noise, other.noise),
        )


def double_noise(n: int) -> float:
    """The relative rounding error of n products that are summed in float64, block by block."""
    return EPSILON * (16 + math.sqrt(n) / 16)


def measured_noise(matrix: Array, squares: Array, n: int) -> float:
    """The error of a float32 product, judged by its diagonal, which was also summed in float64.

    That catches what a model of random rounding would miss: the bias from repeated values, outliers,
    underflow and overflow (as NaN or infinity).
    """
    errors = abs(matrix.diagonal() - squares) / np.where(squares > 0, squares, 1.0)
    return 4 * float(errors.max()) + 1e-8 + double_noise(n)


def products(
    rows: Rows, shift: Array | None, single: bool, threads: int
) -> tuple[Array, Array, Array, float]:
    """The kernel's matrix, sums and squares in the quickest precision allowed, and the matrix's noise."""
    found, noise = None, double_noise(rows.n)
    if rows.d >= LEAST_WIDTH_FOR_SHORTCUTS and rows.n * rows.d**2 >= LEAST_WORK_FOR_SHORTCUTS:
        if shift is not None and rows.weight_array is None and (shift == np.rint(shift)).all():
            found = _kernels.pca.scatter(rows, shift, 16, threads)
        if found is None and single and (found := _kernels.pca.scatter(rows, shift, 32, threads)):
            with np.errstate(invalid="ignore"):
                noise = measured_noise(found[0], found[2], rows.n)
            if not noise < 1e-3:
                found, noise = None, double_noise(rows.n)
    found = found or _kernels.pca.scatter(rows, shift, 64, threads)
    assert found is not None
    if not found[2].max() < 1e300:
        _kernels.pca.refuse(rows)
    return *found, noise


def mostly_empty(rows: Rows) -> bool:
    """Walking the entries of a row costs as much as multiplying a dense one that is ten times as long."""
    return bool(rows.sparse and rows.source.nnz * 10 < rows.n * rows.d)


def _sparse_scatter(rows: Rows, threads: int) -> Scatter:
    moments, full = survey_columns(rows, threads)
    centring = Centring.of(moments, full, False)
    matrix = _kernels.pca.sparse_scatter(rows, centring.shift, threads)
    sizes = np.where(moments.squares > 0, matrix.diagonal(), 0.0)
    _kernels.pca.subtract_outer(matrix, centring.offset, moments.weight)
    # Its sums run through all the rows, so equal terms can round the same way every time.
    expected = moments.squares + moments.weight * centring.offset**2
    errors = abs(sizes - expected) / np.where(sizes > 0, sizes, np.inf)
    return Scatter(moments, matrix, sizes, double_noise(256 * rows.n) + 4 * float(errors.max()))


def scatter_of(rows: Rows, single: bool, threads: int) -> Scatter:
    """Summarise rows in one pass, which also checks them. `single` allows float32 products."""
    if mostly_empty(rows):
        return _sparse_scatter(rows, threads)
    shift = _kernels.pca.typical_row(rows)
    matrix, sums, squares, noise = products(rows, shift, single, threads)
    moments = Moments.from_sums(rows, shift, sums, squares)
    if not moments.well_shifted:
        shift = moments.mean
        matrix, sums, squares, noise = products(rows, shift, single, threads)
        moments = Moments.from_sums(rows, shift, sums, squares)
    _kernels.pca.subtract_outer(matrix, moments.offset, moments.weight)
    return Scatter(moments, matrix, squares, noise)


def rotated_scatter(rows: Rows, centring: Centring, directions: Array, threads: int) -> Array:
    """The scatter matrix of the rows' scores along some directions. Any column may have a shift."""
    width, shifted = len(directions), centring.shift is not None
    matrix, sums = np.zeros((width, width)), np.zeros(width)
    for first, count in spans(rows.n, max(width, SLAB // width)):
        scores = np.empty((count, width))
        _kernels.pca.project(rows, centring, directions.T, scores, threads, first=first, densify=shifted)
        block = Rows(scores)
        if rows.weight_array is not None:
            block = block.weighted(rows.weight_array[first : first + count])
        block_matrix, block_sums, _, _ = products(block, None, False, threads)
        matrix += block_matrix
        sums += block_sums
    _kernels.pca.subtract_outer(matrix, sums, 1 / (rows.total_weight or 1.0))
    return matrix
