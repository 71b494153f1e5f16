"""Means and standard deviations of columns, from moments that merge across blocks of rows."""

from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from . import _kernels
from ._kernels.rows import Rows

Array: TypeAlias = NDArray[np.float64]

# Squares about the shift may be this many times those about the mean before the pass is repeated.
MOST_CANCELLATION = 1000.0


@dataclass
class Moments:
    """The weight, mean and squared deviations of each column of some rows. ``a + b`` describes both blocks.

    The mean is held as ``shift + offset``: far from the origin one float64 is too coarse to merge with.
    """

    count: int
    weight: float
    squared_weight: float
    shift: Array
    offset: Array
    squares: Array

    @classmethod
    def from_sums(cls, rows: Rows, shift: Array, sums: Array, squares: Array) -> "Moments":
        """From Σw(x - shift) and Σw(x - shift)²."""
        weights, weight = rows.weight_array, rows.total_weight
        squared_weight = weight if weights is None else float(np.einsum("i,i", weights, weights))
        offset = sums / (weight or 1.0)
        return cls(rows.n, weight, squared_weight, shift, offset, np.maximum(squares - sums * offset, 0.0))

    @property
    def mean(self) -> Array:
        return self.shift + self.offset

    @property
    def divisor(self) -> float:
        """What turns squared deviations into a variance: n - 1 without weights.

        Weights count as repeated rows. Where they are too small for that, as when they sum to 1, they are
        taken as relative, and the row that the mean uses up has their typical weight, Σw² / Σw.
        """
        spare = self.weight - min(1.0, self.squared_weight / self.weight)
        return spare if spare > 1e-14 * self.weight else self.weight

    @property
    def scale(self) -> Array:
        """Standard deviations, with 1 for constant columns."""
        return np.where(self.squares > 0, np.sqrt(self.squares / self.divisor), 1.0)

    @property
    def well_shifted(self) -> bool:
        return bool((self.offset * self.offset * (self.weight / MOST_CANCELLATION) <= self.squares).all())

    def gap(self, other: "Moments") -> Array:
        """The step between the two means, weighted so that merging adds its square to the deviations."""
        share = other.weight / (self.weight + other.weight or 1.0)
        step: Array = (other.shift - self.shift) + (other.offset - self.offset)
        return step * float(np.sqrt(self.weight * share))

    def __add__(self, other: "Moments") -> "Moments":
        if other.weight > self.weight:
            return other + self
        weight = self.weight + other.weight
        step = (other.shift - self.shift) + (other.offset - self.offset)
        return Moments(
            self.count + other.count,
            weight,
            self.squared_weight + other.squared_weight,
            self.shift,
            self.offset + step * (other.weight / (weight or 1.0)),
            self.squares + other.squares + self.gap(other) ** 2,
        )


def _moments_about(rows: Rows, shift: Array, threads: int) -> tuple[Moments, NDArray[np.bool_]]:
    sums, squares, *stored = _kernels.pca.column_sums(rows, shift, threads)
    full = np.ones(rows.d, bool)
    if rows.sparse:
        full = stored[1] == (rows.n if rows.weight_array is None else np.count_nonzero(rows.weight_array))
        zeros = np.where(full, 0.0, np.maximum(rows.total_weight - stored[0], 0.0))
        sums, squares = sums - zeros * shift, squares + zeros * shift * shift
    return Moments.from_sums(rows, shift, sums, squares), full


def survey_columns(rows: Rows, threads: int) -> tuple[Moments, NDArray[np.bool_]]:
    """The moments, and which columns have a stored entry in every row that has weight."""
    moments, full = _moments_about(rows, _kernels.pca.typical_row(rows), threads)
    return (moments, full) if moments.well_shifted else _moments_about(rows, moments.mean, threads)


def column_moments(rows: Rows, threads: int) -> Moments:
    """The moments of unmapped rows, with the same bits on any number of threads. Bad values are refused."""
    return survey_columns(rows, threads)[0]


def column_scaling(rows: Rows, threads: int) -> tuple[Array, Array]:
    """The weighted mean and standard deviation (ddof=1; 1 if constant) of each column."""
    moments = column_moments(rows, threads)
    return moments.mean, moments.scale
