"""The spectrum of a scatter matrix, if its rounding errors allow, or of a triangular factor."""

import contextlib
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from .._scaling import Array
from . import lapack
from .eigen import all_pairs, eigen_cost, leading_pairs, refine_pairs
from .krylov import LEAST_SIZE, Imprecise, Operator, OverBudget, krylov_pairs
from .matrices import EPSILON, multiply, spans
from .request import Goal

# An eigensolver's error, relative to the largest eigenvalue.
SOLVER_NOISE = 32 * EPSILON
# Pairs above this share of the largest leak into the small ones too little to matter, but for the faintest.
LEAKLESS = 0.02
FAINT = 1e-22
TWIN_CORRELATION = 0.995


@dataclass(slots=True)
class Spectrum:
    """Leading eigenvalues of a scatter matrix, and its eigenvectors as rows."""

    values: Array
    vectors: Array
    rest: float | None = None  # the sum of the others, where it is known better than by subtraction


def _head(values: Array, vectors: Array, goal: Goal) -> Spectrum:
    count = goal.count(values)
    kept = vectors if count >= len(vectors) else vectors[:count].copy()
    return Spectrum(values[:count], kept, max(float(values[count:].sum()), 0.0))


def factor_spectrum(factor: Array, goal: Goal) -> Spectrum:
    """From the SVD of a matrix that has at least `goal.most` rows."""
    work = 12 * factor.size * min(factor.shape)
    _, singular, vectors = lapack.call(work, np.linalg.svd, factor, full_matrices=False)
    return _head(singular**2, vectors, goal)


def rotated_spectrum(
    matrix: Array, second_pass: Callable[[Array], Array], goal: Goal, threads: int
) -> Spectrum:
    """As accurate as an SVD, from a float64 scatter matrix and one more pass over the rows.

    In the matrix's eigenbasis, every direction that squaring lost is a short column of its own. `second_pass`
    gives the scatter of the rows along the directions that it is handed. That is accurate relative to each
    column's length, so it keeps them.
    """
    values, vectors = all_pairs(matrix, threads)
    large = int(np.count_nonzero(values >= LEAKLESS * values[0]))
    if 0 < large < len(values):
        inner = second_pass(vectors[large:])
        small, turn = all_pairs(inner, threads)
        refine_pairs(inner, small, turn, EPSILON**2 * values[0], threads)
        values[large:] = np.minimum(small, values[large - 1])
        wanted = turn[: max(goal.count(values) - large, 1)]
        vectors[large : large + len(wanted)] = multiply(wanted, vectors[large:], threads)
        _remove_leaks(values[: large + len(wanted)], vectors, large, second_pass, threads)
    return _head(values, vectors, goal)


def _remove_leaks(
    values: Array, vectors: Array, large: int, second_pass: Callable[[Array], Array], threads: int
) -> None:
    """A direction that is 1e-13 off perpendicular to the large ones shows a variance where there is none.

    Another pass measures the overlap, and its Schur complement is what really remains.
    """
    faint = np.flatnonzero(values < FAINT * values[0])
    if len(faint) == 0 or values[faint[0]] < (16 * EPSILON) ** 2 * values[0]:
        return
    inner = second_pass(np.vstack([vectors[:large], vectors[faint]]))
    overlap = inner[large:, :large] / inner.diagonal()[:large]
    rest, turn = all_pairs(inner[large:, large:] - multiply(overlap, inner[:large, large:], threads), threads)
    values[faint] = np.minimum(rest, values[faint[0] - 1])
    vectors[faint] = multiply(turn, vectors[faint] - multiply(overlap, vectors[:large], threads), threads)


def _most_twins(matrix: Array) -> int:
    """The most columns that are nearly one column."""
    diagonal, most = matrix.diagonal(), 1
    gain = 1 / np.sqrt(np.where(diagonal > 0, diagonal, np.inf))
    for first, count in spans(len(matrix), max(1, 2**15 // len(matrix))):
        band = slice(first, first + count)
        twins = abs(matrix[band]) * gain > TWIN_CORRELATION / (gain[band, None] + 1e-300)
        if np.count_nonzero(twins) > count:
            most = max(most, int(twins.sum(axis=1).max()))
    return most


def _errors(spectrum: Spectrum, sizes: Array, noise: float) -> Array:
    """How far the matrix's rounding errors may have moved each eigenvalue.

    To first order that is vᵀEv, where the entries of E are independent, of size noise · sqrt(size · size).
    Among eigenvalues closer together than that, the errors add up.
    """
    errors: Array = noise * np.einsum("ij,ij,j->i", spectrum.vectors, spectrum.vectors, sizes)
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
        operator.depth = operator.resolved
        if budget := operator.budget(goal, eigen_cost(size, goal.expected(size))):
            with contextlib.suppress(OverBudget, Imprecise):
                return Spectrum(*krylov_pairs(operator, goal, 0, threads, budget))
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
    # Twin columns round alike, so their errors do not average out.
    noise *= _most_twins(matrix)
    errors = _errors(spectrum, sizes, noise)[:rank]
    if (errors + floor <= allowed).all():
        return spectrum
    if (errors > allowed + goal.tolerance * floor).any():
        return None
    # The matrix holds the small values, as when columns have very different units. Only the solver lost them.
    values, vectors = (values, spectrum.vectors) if len(values) == len(matrix) else all_pairs(matrix, threads)
    refine_pairs(matrix, values, vectors, EPSILON**2 * values[0], threads)
    spectrum = _head(values, vectors, goal)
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
