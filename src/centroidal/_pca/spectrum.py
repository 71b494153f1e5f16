"""What every route is asked for, and what it returns."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .._scaling import Array, Moments
from .matrices import EPSILON

# Below this share of the largest eigenvalue, an SVD too would find only its own rounding.
NOISE = (16 * EPSILON) ** 2


@dataclass(slots=True)
class Spectrum:
    """Leading eigenvalues of a scatter matrix, and its eigenvectors as rows."""

    values: Array
    vectors: Array
    rest: float | None = None  # the sum of the others, where it is known better than by subtraction
    errors: Array | None = None  # how far each value may be off, if any may miss the tolerance


class Solution(NamedTuple):
    """All that a result is made from."""

    spectrum: Spectrum
    moments: Moments
    total: float  # of all the eigenvalues


@dataclass(slots=True)
class Goal:
    """How many leading eigenvalues to find, and how well."""

    most: int
    fraction: float | None = None  # stop at the fewest that make up this share of `total`
    total: float = 0.0
    tolerance: float = 0.0  # the relative error allowed in each

    def at_most(self, count: int) -> "Goal":
        return Goal(min(self.most, count), self.fraction, self.total, self.tolerance)

    def expected(self, size: int) -> int:
        """A guess at how many of `size` values are wanted, before any is known."""
        return self.most if self.fraction is None else 1 + int(size * self.fraction**4 / 4)

    def count(self, values: Array) -> int:
        """How many are wanted, given the first few. More than are given if those fall short."""
        if self.fraction is None:
            return self.most
        enough = self.fraction * self.total * (1 - 1e-13)
        return min(self.most, int(np.searchsorted(np.cumsum(np.maximum(values, 0)), enough)) + 1)

    def head(self, values: Array, vectors: Array) -> Spectrum:
        """The wanted part of a whole spectrum."""
        count = self.count(values)
        kept = vectors if count >= len(vectors) else vectors[:count].copy()
        return Spectrum(values[:count], kept, max(float(values[count:].sum()), 0.0))
