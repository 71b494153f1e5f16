"""The eigenvalues that squaring lost, from further passes over the rows.

In the scatter matrix's eigenbasis, every lost direction is a short column of its own. The scatter of those
columns is accurate relative to each one's length, so the result is as good as an SVD's.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from .._scaling import Array
from .direct import SOLVER_NOISE, Products, scatter_spectrum
from .eigen import all_pairs, refine_pairs
from .matrices import EPSILON, multiply, orthonormalize
from .spectrum import NOISE, Goal, Spectrum

# Pairs of the first pass are kept if they are this accurate, whatever the tolerance.
SOUND = 1e-8
# Random directions that stand for all the lost ones. They miss a singular value of 1e-14 of the largest once
# in 1e5 tries, and one of 1e-13 once in 1e20.
PROBES = 16


def _sound_pairs(spectrum: Spectrum) -> tuple[int, float]:
    """How many leading pairs are kept, and the variance that a unit vector outside them may owe to them."""
    values, errors = spectrum.values, spectrum.errors
    if errors is None:
        return len(values), 0.0
    count = int((errors < SOUND * values).argmin())
    return count, SOLVER_NOISE * values[0] * float((errors[:count] / values[:count]).sum())


@dataclass
class SecondPass:
    """Two passes over the rows A, each for some directions N that are given as rows."""

    scatter_along: Callable[[Array], Array]  # N·Aᵀ·A·Nᵀ
    times_scatter: Callable[[Array], Array]  # N·Aᵀ·A
    threads: int

    def spectrum(self, first: Spectrum, products: Products, goal: Goal) -> Spectrum:
        """The spectrum in place of `first`, which came from float64 `products` and missed the tolerance."""
        size = len(products.matrix)
        sound, leak = _sound_pairs(first)
        # The rounding of float32 input is variance like any other, so probes would always find some.
        if goal.tolerance <= SOUND and size - sound > PROBES and self._nothing_beyond(first, sound, leak):
            first.values[sound:] = 0
            return goal.head(first.values, first.vectors)
        if len(first.values) < size:
            first = scatter_spectrum(products, Goal(size, tolerance=goal.tolerance), self.threads)
            sound, leak = _sound_pairs(first)
        values, vectors = first.values, first.vectors
        if sound < size:
            self._measure(values, vectors, sound)
            # A leak matters where it moves a singular value by more than an SVD's rounding would.
            faint = sound + int(np.count_nonzero(values[sound:] * NOISE > leak * (leak / (values[0] or 1.0))))
            if faint < goal.count(values) and values[faint] > NOISE * values[0]:
                overlaps = self._remove_leaks(vectors[faint:], values[:sound], vectors[:sound])
                vectors[:sound] += multiply(overlaps.T, vectors[faint:], self.threads)
                if abs(overlaps).max() > 1e-8:  # the turn is orthogonal only up to its square
                    orthonormalize(vectors, self.threads)
                self._measure(values, vectors, faint)
        return goal.head(values, vectors)

    def _measure(self, values: Array, vectors: Array, start: int) -> None:
        """Replace the pairs from `start` on by the best ones within their span."""
        inner = self.scatter_along(vectors[start:])
        if inner.trace() <= NOISE * values[0]:
            values[start:] = 0
            return
        small, turn = all_pairs(inner, self.threads)
        refine_pairs(inner, small, turn, EPSILON**2 * values[0], self.threads)
        values[start:] = np.minimum(small, values[start - 1]) if start else small
        vectors[start:] = multiply(turn, vectors[start:], self.threads)

    def _remove_leaks(self, directions: Array, values: Array, vectors: Array) -> Array:
        """Subtract the directions' overlaps with the true large pairs, and return them.

        A direction that is 1e-13 off perpendicular to those shows a variance where there is none.
        """
        overlaps: Array = multiply(self.times_scatter(directions), vectors.T, self.threads) / values
        directions -= multiply(overlaps, vectors, self.threads)
        return overlaps

    def _nothing_beyond(self, first: Spectrum, rank: int, leak: float) -> bool:
        """Whether the rows have just this rank. A Gaussian probe's variance averages all that is left."""
        values, vectors = first.values[:rank], first.vectors[:rank]
        if rank == 0 or first.values[rank] > 100 * SOLVER_NOISE * values[0]:
            return False
        probes = np.random.default_rng(rank).standard_normal((PROBES, vectors.shape[1]))
        for _ in range(2):
            probes -= multiply(multiply(probes, vectors.T, self.threads), vectors, self.threads)
        left = self.scatter_along(probes).trace() / PROBES
        if NOISE * values[0] < left < leak * vectors.shape[1]:
            self._remove_leaks(probes, values, vectors)
            left = self.scatter_along(probes).trace() / PROBES
        return bool(left <= NOISE * values[0])
