"""The spectrum of a scatter matrix, if its rounding errors allow, or of a triangular factor."""

import contextlib
from dataclasses import dataclass

import numpy as np

from .._scaling import Array
from . import lapack
from .eigen import eigen_cost, leading_pairs
from .krylov import LEAST_SIZE, Imprecise, Operator, OverBudget, krylov_pairs
from .matrices import EPSILON, multiply
from .request import Goal
from .summaries import square_root

# An eigensolver's error, relative to the largest eigenvalue.
SOLVER_NOISE = 32 * EPSILON


@dataclass(slots=True)
class Spectrum:
    """Leading eigenvalues of a scatter matrix, and its eigenvectors as rows."""

    values: Array
    vectors: Array
    rest: float | None = None  # the sum of the others, where it is known better than by subtraction


def factor_spectrum(factor: Array, goal: Goal) -> Spectrum:
    """From the SVD of a matrix that has at least `goal.most` rows."""
    work = 12 * factor.size * min(factor.shape)
    _, singular, vectors = lapack.call(work, np.linalg.svd, factor, full_matrices=False)
    values = singular**2
    count = goal.count(values)
    return Spectrum(values[:count], vectors[:count].copy(), float(values[count:].sum()))


def _errors(spectrum: Spectrum, sizes: Array, noise: float) -> Array:
    """How far the matrix's rounding errors may have moved each eigenvalue.

    To first order that is vᵀEv, and the entries of E are independent, of size noise · sqrt(size · size).
    Equal columns share their errors, which then add up; so do eigenvalues closer together than the error.
    """
    errors: Array = noise * np.einsum("ij,ij,j->i", spectrum.vectors, spectrum.vectors, sizes)
    errors *= np.unique(np.frexp(sizes)[0], return_counts=True)[1].max()
    falling = -spectrum.values
    crowd = np.searchsorted(falling, falling + errors, "right") - np.searchsorted(falling, falling - errors)
    crowded: Array = errors * np.sqrt(np.maximum(crowd, 1))
    return crowded


def _leading(matrix: Array, goal: Goal, threads: int) -> Spectrum:
    """A few pairs of a large matrix are quicker to iterate for than to reduce it for."""
    size = len(matrix)
    if size > LEAST_SIZE:
        operator = Operator(
            lambda vectors: multiply(matrix, vectors.T, threads).T.copy(), size, 2.5 * size**2
        )
        if budget := operator.budget(goal, eigen_cost(size, goal.most)):
            with contextlib.suppress(OverBudget, Imprecise):
                return Spectrum(*krylov_pairs(operator, goal, 0, threads, budget, deflate=False))
    return Spectrum(*leading_pairs(matrix, goal, threads))


def _varying_spectrum(
    matrix: Array, sizes: Array, noise: float, rank: int, goal: Goal, threads: int
) -> Spectrum | None:
    spectrum = _leading(matrix, goal, threads)
    values = spectrum.values
    values[rank:] = 0
    allowed = goal.tolerance * values[:rank]
    floor = SOLVER_NOISE * values[0]
    if len(allowed) == 0 or noise * sizes.sum() + floor <= allowed[-1]:
        return spectrum
    errors = _errors(spectrum, sizes, noise)[:rank]
    if (errors + floor <= allowed).all():
        return spectrum
    if (errors > allowed + goal.tolerance * floor).any():
        return None
    # The matrix holds the small eigenvalues, as when columns have very different units, and only the
    # eigensolver loses them. The SVD of a square root does not.
    root = square_root(matrix, sizes, threads)
    noise += 4 * EPSILON * float(np.square(root[0] / np.sqrt(sizes)).sum())
    spectrum = factor_spectrum(root, goal)
    spectrum.values[rank:] = 0
    return (
        spectrum
        if (_errors(spectrum, sizes, noise) <= goal.tolerance * spectrum.values)[:rank].all()
        else None
    )


def scatter_spectrum(
    matrix: Array, sizes: Array, noise: float, rank: int, goal: Goal, threads: int
) -> Spectrum | None:
    """The spectrum, or None if squaring may have lost a wanted value. Those beyond `rank` are known zeros."""
    if sizes.all():
        return _varying_spectrum(matrix, sizes, noise, rank, goal, threads)
    # Constant columns are exact eigenvectors, so they need not send anyone to a safer route.
    varying, constant = np.flatnonzero(sizes), np.flatnonzero(sizes == 0)
    part: Spectrum | None = Spectrum(np.empty(0), np.empty((0, 0)))
    if len(varying):
        smaller = Goal(min(goal.most, len(varying)), goal.fraction, goal.total, goal.tolerance)
        inner = matrix.take(varying, 0).take(varying, 1)
        part = _varying_spectrum(inner, sizes[varying], noise, rank, smaller, threads)
    if part is None:
        return None
    found = len(part.values)
    count = goal.most if goal.fraction is None else max(1, found)
    values, vectors = np.zeros(count), np.zeros((count, len(sizes)))
    values[:found], vectors[:found, varying] = part.values, part.vectors
    vectors[np.arange(found, count), constant[: count - found]] = 1
    return Spectrum(values, vectors, part.rest)
