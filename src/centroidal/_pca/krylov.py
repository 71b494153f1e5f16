"""Leading eigenpairs of a positive semi-definite operator, by block Lanczos with thick restarts.

Vectors are rows. The basis is kept fully orthogonal, and a pair is accepted by its residual, which bounds the
error of its eigenvalue.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from .. import _kernels
from .._kernels.rows import Rows
from .._scaling import Array
from . import lapack
from .eigen import RESOLVED, eigen_cost, leading_pairs
from .matrices import EPSILON, mix_in_place, multiply, orthonormalize
from .spectrum import NOISE, Goal

# One vector of doubles on the widest CPUs. Larger blocks need more products in all.
BLOCK = 8
# So few entries stay in the cache from one product to the next.
CACHED_ENTRIES = 2**21
# What a step costs in Python, in the unit of Operator.cost.
STEP_COST = 1.5e7
# Basis values that may be held beyond those of the answer itself.
SPARE_VALUES = 2**23
MOST_RESTARTS = 2000
# Smaller problems are always solved directly.
LEAST_SIZE = 200
# A residual bounds an eigenvalue's error. The vectors want a smaller one than float32's tolerance.
LARGEST_RESIDUAL = 3e-5


@dataclass
class Operator:
    """A symmetric matrix, known by its products."""

    apply: Callable[[Array], Array]
    size: int
    cost: float  # of one vector's product, in multiplications at the tiles' speed
    block: int = BLOCK
    # As shares of the largest eigenvalue: how far down one run is accurate, and how far down the products
    # are once larger pairs are locked out. The second is 0 for float64 products with unsquared data.
    resolved: float = RESOLVED
    depth: float = 0.0

    def search_cost(self, vectors: float) -> float:
        vectors = min(vectors, self.size)
        return 1.25 * vectors * (self.cost + 2.5 * vectors * self.size + STEP_COST / self.block)

    def budget(self, goal: Goal, rival: float) -> float:
        """What to risk before turning to a direct method that costs `rival`. Zero if that is better at once.

        A flat spectrum needs several times the vectors of a falling one, and only trying tells them apart.
        """
        wanted = goal.expected(self.size)
        flat = (4 * wanted + 100 + 20 * self.block) * math.log(goal.tolerance) / math.log(1e-8)
        if self.search_cost(flat) < rival:
            return 2 * rival
        if self.search_cost(2 * wanted + 4 * self.block) < rival / 3:
            return rival / 3
        # A few values may well make up the fraction, and a glance shows it.
        glance = self.search_cost(6 * self.block)
        return glance if goal.fraction is not None and glance < rival / 10 else 0.0


class OverBudget(Exception):
    """A direct route would have finished by now."""


class Imprecise(Exception):
    """The operator's rounding errors hide some of the wanted values."""


class _Lanczos:
    """One run. The basis starts with `locked` eigenvectors, which the search stays clear of."""

    def __init__(self, operator: Operator, locked: Array, block: int, rng: np.random.Generator, threads: int):
        self.operator, self.block, self.rng, self.threads = operator, block, rng, threads
        self.basis = locked
        self.start = self.end = len(locked)
        self.projected = np.zeros((0, 0))
        self.remainder = self._deflate(rng.random((block, operator.size)) - 0.5)[0]
        self.newest = 0
        self.work = 0.0

    @property
    def length(self) -> int:
        return self.end - self.start

    def reserve(self, length: int) -> None:
        if length > len(self.projected):
            basis, projected = np.empty((self.start + length, self.operator.size)), np.zeros((length, length))
            basis[: self.end] = self.basis[: self.end]
            projected[: self.length, : self.length] = self.projected[: self.length, : self.length]
            self.basis, self.projected = basis, projected

    def _deflate(self, vectors: Array, first: int = 0) -> tuple[Array, Array]:
        """Subtract the parts along the basis from `first` on, and return their coefficients too."""
        basis = self.basis[first : self.end]
        if len(basis) == 0:
            return vectors, np.zeros((0, len(vectors)))
        coefficients = multiply(basis, vectors.T, self.threads)
        vectors -= _kernels.pca.combine(
            Rows(basis), None, self.threads if basis.size > 3e4 else 1, coefficients
        )
        return vectors, coefficients

    def _directions(self, vectors: Array, noise: float) -> tuple[Array, float, float]:
        """Orthonormal rows that span `vectors`, and their least and greatest singular value.

        Directions shorter than `noise` mean that the basis is invariant there. Random ones carry on.
        """
        with lapack.one_thread:
            squares, turn = np.linalg.eigh(vectors @ vectors.T)
            if squares[0] > max(1e-10 * squares[-1], noise**2, 1e-280):
                lengths = np.sqrt(squares)
                return (turn / lengths).T @ vectors, lengths[0], lengths[-1]
        _, lengths, vectors = lapack.call(50 * vectors.size * len(vectors), np.linalg.svd, vectors, False)
        lost = lengths <= noise
        vectors[lost] = (self.rng.random((lost.sum(), self.operator.size)) - 0.5) / self.operator.size**0.5
        return vectors, 0.0, lengths[0]

    def _next_block(self) -> Array:
        """The remainder, orthonormal within itself and to the basis. Stretching it magnifies its rounding."""
        room = min(self.block, self.operator.size - self.end)
        noise = EPSILON * float(abs(self.projected[0, 0])) / 16
        vectors, least, greatest = self._directions(self.remainder, noise)
        if not self.start and room == self.block and least > 0.01 * greatest > 1e9 * noise:
            return vectors if least > 0.1 * greatest else self._directions(vectors, 1e-8)[0]
        vectors, least, _ = self._directions(self._deflate(vectors[:room])[0], 1e-8)
        return vectors if least > 0.7 else self._directions(self._deflate(vectors)[0], 1e-8)[0]

    def step(self) -> None:
        """Add the remainder to the basis, and multiply it."""
        vectors = self._next_block()
        room = len(vectors)
        recent = max(self.start, self.end - self.newest)
        self.basis[self.end : self.end + room] = vectors
        self.end, self.newest = self.end + room, room
        # Nearly all of the product lies along the last two blocks. With those gone, one sweep is enough.
        product, near = self._deflate(self.operator.apply(vectors), recent)
        before = np.einsum("ij,ij->i", product, product)
        product, coefficients = self._deflate(product)
        if (np.einsum("ij,ij->i", product, product) < before / 4).any():
            product = self._deflate(product)[0]
        coefficients[recent:] += near
        length = self.length
        self.projected[:length, length - room : length] = coefficients[self.start :]
        self.projected[length - room : length, :length] = coefficients[self.start :].T
        self.remainder = product
        self.work += room * (self.operator.cost + 5 * self.end * self.operator.size) + STEP_COST

    def ritz(self, goal: Goal) -> tuple[Array, Array, Array]:
        """The best pairs within the basis, as values and coefficients, and their residuals."""
        length = self.length
        values, weights = leading_pairs(self.projected[:length, :length], goal.at_most(length), self.threads)
        if self.end == self.operator.size:
            return values, weights, np.zeros(len(values))
        last = weights[:, length - self.newest :]
        with lapack.one_thread:
            squares = ((last @ (self.remainder @ self.remainder.T)) * last).sum(axis=1)
        return values, weights, np.sqrt(abs(squares))

    def restart(self, keep: int) -> None:
        """Shrink the basis to its best `keep` vectors. The remainder still holds all their residuals."""
        values, weights, _ = self.ritz(Goal(keep))
        mix_in_place(weights, self.basis[self.start : self.end], self.threads)
        self.end, self.newest = self.start + keep, keep
        self.projected[:keep, :keep] = np.diag(values)

    def polish(self, values: Array) -> None:
        """One more product rids converged vectors of what they have of the far smaller directions."""
        end, self.end = self.end, self.start
        vectors = self.operator.apply(self.basis[self.start : end]) / values[:, None]
        self.basis[self.start : end] = self._deflate(self._deflate(vectors)[0])[0]
        self.end = end
        orthonormalize(self.basis[:end], self.threads, 0.0)


def _converge(run: _Lanczos, goal: Goal, largest: float, budget: float) -> tuple[Array, bool]:
    """Leave the leading pairs at the head of the basis. Returns their values, and whether more are wanted.

    Values that a larger one overshadows are left for a run that locks the larger one out. `largest` is
    the first value that earlier runs found, or 0.
    """
    space, block = run.operator.size - run.start, run.block
    floor, depth = NOISE * largest, run.operator.depth
    wanted, next_check, restarts = goal.most if goal.fraction is None else block, 0.0, 0
    while restarts < MOST_RESTARTS:
        spare = min(
            max(4 * wanted, 32 * block), max(SPARE_VALUES // run.operator.size, wanted // 2, 4 * block, 10)
        )
        run.reserve(min(space, wanted + spare))
        run.step()
        full = run.length + block > len(run.projected) < space
        if not (full or run.length == space or (run.length > wanted and run.work >= next_check)):
            continue
        values, _, residuals = run.ritz(goal)
        count = goal.count(values)
        if depth and values[0] < depth * largest:
            raise Imprecise
        least = max(run.operator.resolved * values[0], depth * largest)
        clear = int(np.count_nonzero(values >= least))
        nothing_left = values[0] <= floor
        partial = clear < len(values) and not nothing_left
        # A vector that will be locked out must leave no trace of its eigenvalue behind.
        # Down to the operator's depth, that takes a relative residual of sqrt(depth · tolerance).
        share = min(goal.tolerance, math.sqrt(depth * goal.tolerance)) if partial else goal.tolerance
        allowed = share * abs(values) + (64 * EPSILON * values[0] if partial else 0)
        shortfall = (residuals / (allowed + floor + 1e-300))[: clear if partial else None].max()
        # Values rise as the basis grows, so the last may not really be overshadowed.
        settled = shortfall <= 1 and not (
            partial and values[-1] + 4 * residuals[-1] > least and residuals[-1] > goal.tolerance * least
        )
        if settled and (partial or count <= len(values) or run.length == space):
            run.restart(clear if partial else len(values))
            return values[: run.length], partial
        if run.work > budget:
            raise OverBudget
        # The further there is to go, the longer the next check can wait.
        ahead = math.log10(max(shortfall, 1)) / -math.log10(goal.tolerance)
        next_check = run.work + max(1.5 * eigen_cost(run.length, wanted), run.work * min(ahead, 1) / 2)
        if count > len(values) and goal.fraction is not None:
            wanted = min(goal.most, max(wanted, run.length))
        elif full:
            wanted = count
            run.restart(min(run.length - block, count + (run.length - count) // 3))
            restarts += 1
    raise np.linalg.LinAlgError("the leading components did not converge; try solver='svd'")


def _may_hide_repeats(values: Array, block: int, tolerance: float, last: bool) -> bool:
    """A block finds at most its own size of equal eigenvalues. More of them matter unless they come last."""
    lower = values[block - 1 :]
    tied = values[: len(lower)] - lower <= 10 * tolerance * lower
    return bool((tied & (lower > values[-1] * (1 + tolerance)) if last else tied).any())


def _in_order(values: Array, basis: Array) -> tuple[Array, Array]:
    """Sort the pairs, and free the rest of the basis. No view of it may be left: a copy might not fit."""
    order = np.argsort(-values, kind="stable")
    moved = np.flatnonzero(order != np.arange(len(order)))
    basis[moved] = basis[order[moved]]
    basis.resize((len(values), basis.shape[1]), refcheck=False)
    return values[order], basis


def krylov_pairs(
    operator: Operator, goal: Goal, seed: int, threads: int, budget: float = np.inf
) -> tuple[Array, Array]:
    """Eigenvalues, largest first, and eigenvectors. Raises OverBudget after `budget` multiplications.

    Values far below the largest are found with the larger ones locked out. Below the operator's depth it
    raises Imprecise.
    """
    rng = np.random.default_rng(seed)
    found, locked, block = np.empty(0), np.empty((0, operator.size)), operator.block
    # The operator is scaled to trace 1, which keeps the squares of residuals in range.
    unit, tolerance = goal.total or 1.0, min(goal.tolerance, LARGEST_RESIDUAL)
    scaled = replace(operator, apply=lambda vectors: operator.apply(vectors) / unit)
    while True:
        fraction = None if goal.fraction is None else goal.fraction - float(found.sum())
        rest = Goal(goal.most - len(found), fraction, goal.total / unit, tolerance)
        run = _Lanczos(scaled, locked, min(block, operator.size - len(found)), rng, threads)
        largest = float(found[0]) if len(found) else 0.0
        values, partial = _converge(run, rest, largest, budget)
        budget -= run.work
        if partial and operator.depth >= operator.resolved:
            raise Imprecise
        real = values[0] > NOISE * largest
        if real and block < rest.most and _may_hide_repeats(values, block, tolerance, not partial):
            block *= 2
            continue
        found, locked = np.concatenate([found, values]), run.basis[: run.end]
        if not partial or (goal.fraction is not None and goal.count(found * unit) <= len(found)):
            del locked
            return _in_order(found * unit, run.basis)
        run.polish(values)
