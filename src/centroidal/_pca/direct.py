"""The spectrum of a scatter or Gram matrix, and whether its rounding errors allow it to be trusted."""

import contextlib
from typing import NamedTuple

import numpy as np

from .._scaling import Array
from .eigen import all_pairs, eigen_cost, leading_pairs, refine_pairs
from .krylov import CACHED_ENTRIES, LEAST_SIZE, Imprecise, Operator, OverBudget, krylov_pairs
from .matrices import EPSILON, multiply, spans
from .spectrum import Goal, Spectrum

# An eigensolver's error, relative to the largest eigenvalue.
SOLVER_NOISE = 32 * EPSILON
TWIN_CORRELATION = 0.995


class Products(NamedTuple):
    """A scatter or Gram matrix. Entry (i, j) is right to ``noise · sqrt(sizes[i] · sizes[j])``."""

    matrix: Array
    sizes: Array
    noise: float
    rank: int  # eigenvalues beyond this many are known to be zero

    @property
    def single(self) -> bool:
        """Whether they were taken in float32."""
        return self.noise > 1e-9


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


def _errors(values: Array, vectors: Array, sizes: Array, noise: float) -> Array:
    """How far the matrix's rounding errors may have moved each eigenvalue.

    To first order that is vᵀEv, where the entries of E are independent, of size noise · sqrt(size · size).
    Among eigenvalues closer together than that, the errors add up.
    """
    errors = noise * np.einsum("ij,ij,j->i", vectors, vectors, sizes)
    falling = -values
    crowd = falling.searchsorted(falling + errors, "right") - falling.searchsorted(falling - errors)
    # A later value with a larger error may really come first.
    ceiling = np.maximum.accumulate((values + errors * np.sqrt(np.maximum(crowd, 1)))[::-1])[::-1]
    return np.maximum(ceiling - values, errors)  # type: ignore[no-any-return]


def _may_hide_larger(spectrum: Spectrum, sizes: Array, noise: float) -> bool:
    """Whether rounding could have pushed a value that belongs among those found far below them."""
    outside = 1 - np.einsum("ij,ij->j", spectrum.vectors, spectrum.vectors)
    error = noise * min(sizes.max(), (sizes * (abs(outside) + EPSILON)).sum())
    return bool(error > 0.01 * spectrum.values[-1])


def _leading(matrix: Array, goal: Goal, threads: int) -> Spectrum:
    """A few pairs of a large matrix are quicker to iterate for than to reduce it for."""
    size = len(matrix)
    if size > LEAST_SIZE:
        cost = (1.5 if matrix.size < CACHED_ENTRIES else 2.5) * matrix.size
        operator = Operator(lambda vectors: multiply(matrix, vectors.T, threads).T.copy(), size, cost)
        operator.depth = operator.resolved
        if budget := operator.budget(goal, eigen_cost(size, goal.expected(size))):
            with contextlib.suppress(OverBudget, Imprecise):
                return Spectrum(*krylov_pairs(operator, goal, 0, threads, budget))
    return Spectrum(*leading_pairs(matrix, goal, threads))


def _varying_spectrum(products: Products, goal: Goal, threads: int) -> Spectrum:
    matrix, sizes, noise, rank = products
    spectrum = _leading(matrix, goal, threads)
    values, vectors = spectrum.values, spectrum.vectors
    values[rank:] = 0
    floor, checked = SOLVER_NOISE * values[0], min(rank, len(values))
    if checked == 0 or noise * sizes.sum() + floor <= goal.tolerance * values[checked - 1]:
        return spectrum
    # Twin columns round alike, so their errors do not average out.
    noise *= _most_twins(matrix)
    errors = _errors(values, vectors, sizes, noise)
    missed = (errors + floor > goal.tolerance * values)[:rank]
    if missed.any():
        # With columns in very different units the matrix holds small values that only the solver loses.
        first = -1 if products.single else missed.argmax()
        if errors[:rank][first] > goal.tolerance * (values[:rank][first] + floor):
            return Spectrum(values, vectors, None, errors + floor)
    elif len(values) >= min(rank, len(matrix)) or not _may_hide_larger(spectrum, sizes, noise):
        return spectrum
    if len(values) < len(matrix):
        values, vectors = all_pairs(matrix, threads)
    resolved = refine_pairs(matrix, values, vectors, EPSILON**2 * values[0], threads)
    values[rank:] = 0
    spectrum = goal.head(values, vectors)
    errors = _errors(values, vectors, sizes, noise)[: len(spectrum.values)] + SOLVER_NOISE * resolved
    if (errors > goal.tolerance * spectrum.values)[:rank].any():
        spectrum.errors = errors
    return spectrum


def scatter_spectrum(products: Products, goal: Goal, threads: int) -> Spectrum:
    """The wanted pairs. They come with `errors` if squaring may have lost one."""
    matrix, sizes, noise, rank = products
    if sizes.all():
        return _varying_spectrum(products, goal, threads)
    # Constant columns are exact eigenvectors, so they need not send anyone to a safer route.
    varying, constant = np.flatnonzero(sizes), np.flatnonzero(sizes == 0)
    part = Spectrum(np.empty(0), np.empty((0, 0)))
    if len(varying):
        inner = Products(matrix.take(varying, 0).take(varying, 1), sizes[varying], noise, rank)
        part = _varying_spectrum(inner, goal.at_most(len(varying)), threads)
    found = len(part.values)
    count = goal.most if goal.fraction is None else max(1, found)
    values, vectors = np.zeros(count), np.zeros((count, len(sizes)))
    values[:found], vectors[:found, varying] = part.values, part.vectors
    vectors[np.arange(found, count), constant[: count - found]] = 1
    errors = None if part.errors is None else np.concatenate([part.errors, values[found:]])
    return Spectrum(values, vectors, part.rest, errors)
