"""The choice of route, by cost and then by accuracy. Costs are float64 multiplications on the tiles."""

import math

import numpy as np

from .._scaling import Array, Moments
from .centring import Centring
from .direct import Spectrum, factor_spectrum, rotated_spectrum, scatter_spectrum
from .eigen import eigen_cost
from .krylov import BLOCK, LEAST_SIZE, Imprecise, Operator, OverBudget, krylov_pairs
from .request import Goal, Request
from .source import LocalSource, Source
from .summaries import Factor, Scatter, rotated_scatter
from .wide import gram_spectrum, householder_spectrum, to_components

# Working memory that any input may use, and the copies of a square matrix that a direct route holds.
ALLOWANCE = 200e6
SQUARE_COPIES = 4


def goal_for(moments: Moments, request: Request, single: bool) -> Goal:
    """Also refuses data that varies by so little that its squares underflow."""
    squares = moments.squares
    total = float(squares.sum())
    if request.scale or total < 1e-280:
        if ((squares < 1e-280) & ((moments.offset != 0) | (squares > 0))).any():
            raise ValueError(
                "the input varies by less than 1e-140, so its squares underflow; rescale it first"
            )
        if request.scale:
            total = moments.divisor * int(np.count_nonzero(squares))
    return request.goal(total, single)


def from_factor(factor: Factor, request: Request) -> tuple[Spectrum, Goal]:
    goal = goal_for(factor.moments, request, factor.single)
    return factor_spectrum(
        factor.matrix / factor.moments.scale if request.scale else factor.matrix, goal
    ), goal


def _scaled(scatter: Scatter, request: Request) -> tuple[Array, Array, Array | float]:
    """The matrix and its sizes in the units that are decomposed, and the gain that takes them there."""
    if not request.scale:
        return scatter.matrix, scatter.sizes, 1.0
    gain = 1 / scatter.moments.scale
    matrix = scatter.matrix * gain
    matrix *= gain[:, None]
    return matrix, scatter.sizes * gain * gain, gain


def _by_factor(source: Source, request: Request) -> tuple[Spectrum, Moments, Goal]:
    factor = source.factor(request.solver == "svd")
    spectrum, goal = from_factor(factor, request)
    return spectrum, factor.moments, goal


def _tall(source: Source, request: Request) -> tuple[Spectrum, Moments, Goal]:
    if request.solver == "svd":
        return _by_factor(source, request)
    threads = request.threads
    for single in [True, False] if source.single else [False]:
        scatter = source.scatter(single)
        moments, goal = scatter.moments, goal_for(scatter.moments, request, source.single)
        matrix, sizes, gain = _scaled(scatter, request)
        if spectrum := scatter_spectrum(matrix, sizes, scatter.noise, moments.count - 1, goal, threads):
            return spectrum, moments, goal
        if scatter.noise < 1e-9:  # whole numbers were multiplied exactly
            break
    if not isinstance(source, LocalSource):
        return _by_factor(source, request)

    def second_pass(directions: Array) -> Array:
        return rotated_scatter(source.rows, moments.mean, directions * gain, threads)

    return rotated_spectrum(matrix, second_pass, goal, threads), moments, goal


def _wide(source: LocalSource, request: Request) -> tuple[Spectrum, Moments, Goal]:
    moments, full = source.survey()
    centring, goal = Centring.of(moments, full, request.scale), goal_for(moments, request, source.single)
    decompose = householder_spectrum if request.solver == "svd" else gram_spectrum
    spectrum = decompose(source.rows, centring, goal, request.threads)
    return to_components(source.rows, centring, spectrum, request.threads), moments, goal


def _direct_cost(source: Source, side: int, request: Request) -> float:
    """Infinite if the square matrix would not fit in memory, unless the result is as large itself."""
    few = request.fraction is not None or request.most < side / 4
    if few and SQUARE_COPIES * 8 * side**2 > ALLOWANCE + source.nbytes:
        return math.inf
    forming = source.n * source.d * (side / (4 if source.single else 2) + (0 if side == source.d else 100))
    if side == source.d and source.entries * 10 < source.n * source.d:
        forming = 25.0 * source.entries**2 / source.n
    wanted = request.goal(1.0, source.single).expected(side)
    return forming + min(eigen_cost(side, wanted), 4.0 * side**2 * (4 * wanted + 260))


class _Iteration:
    """The Krylov route. Nothing is read until it runs, so asking for its cost is free."""

    def __init__(self, source: Source, request: Request, single: bool) -> None:
        self.source, self.request, self.single = source, request, single
        sparse = source.entries < source.n * source.d
        cost = 20.0 * source.entries + 30 * source.d if sparse else (2.2 if single else 4.5) * source.entries
        self.rows = source.rows if isinstance(source, LocalSource) else None
        if self.rows is not None and self.rows.sparse and 2 * source.n < source.d:
            # On the rows' side the basis is shorter.
            self.operator = Operator(self._times_gram, source.n, cost)
        else:
            self.operator = Operator(self._times_scatter, source.d, cost, 2 * BLOCK if single else BLOCK)

    def _times_scatter(self, vectors: Array) -> Array:
        return self.source.times_scatter(self.centring, vectors, self.single)

    def _times_gram(self, vectors: Array) -> Array:
        assert self.rows is not None
        rows, threads = self.rows, self.request.threads
        return self.centring.scores(rows, self.centring.combinations(rows, vectors, threads), threads)

    def run(self, budget: float) -> tuple[Spectrum, Moments, Goal]:
        source, request = self.source, self.request
        moments, full = source.survey()
        self.centring, goal = (
            Centring.of(moments, full, request.scale),
            goal_for(moments, request, source.single),
        )
        if self.single and not suits_single(moments):
            raise Imprecise
        pairs = krylov_pairs(self.operator, goal, request.seed, request.threads, budget, not self.single)
        spectrum = Spectrum(*pairs)
        if self.single:
            # Rounding a vector to float32 moves its product by about this much along a leading component.
            error = 2e-7 * (spectrum.values * abs(spectrum.vectors).max(axis=1)).max()
            if not error <= goal.tolerance * spectrum.values[-1]:
                raise Imprecise
        if self.rows is not None and self.operator.size != source.d:
            spectrum = to_components(self.rows, self.centring, spectrum, request.threads)
        return spectrum, moments, goal


def suits_single(moments: Moments) -> bool:
    """Whether the columns' spreads and the weights keep float32 products far from overflow and underflow."""
    variances = moments.squares[moments.squares > 0] / moments.weight
    sizes = np.r_[variances, moments.weight / moments.count]
    return bool(sizes.min() > 1e-12 and sizes.max() < 1e12)


def _iterate(source: Source, request: Request, rival: float) -> tuple[Spectrum, Moments, Goal] | None:
    dense = source.entries == source.n * source.d
    for single in [True, False] if source.single and dense else [False]:
        iteration = _Iteration(source, request, single)
        try:
            if budget := iteration.operator.budget(request.goal(1.0, source.single), rival):
                return iteration.run(budget)
        except Imprecise:
            continue
        except OverBudget:
            pass
        break
    return None


def find_spectrum(source: Source, request: Request) -> tuple[Spectrum, Moments, Goal]:
    wide = isinstance(source, LocalSource) and source.n < source.d
    side = source.n if wide else source.d
    if request.solver == "auto" and side > LEAST_SIZE:
        found = _iterate(source, request, _direct_cost(source, side, request))
        if found:
            return found
    return _wide(source, request) if wide and isinstance(source, LocalSource) else _tall(source, request)
