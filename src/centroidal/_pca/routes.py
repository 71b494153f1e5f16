"""The choice of route, by cost and then by accuracy. Costs are float64 multiplications on the tiles."""

import math

import numpy as np

from .._scaling import Moments
from .centring import Centring
from .direct import Spectrum, factor_spectrum, scatter_spectrum
from .krylov import BLOCK, Operator, OverBudget, krylov_pairs
from .request import Goal, Request
from .source import LocalSource, Source
from .summaries import Factor, Scatter
from .wide import row_spectrum, to_components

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


def from_scatter(scatter: Scatter, request: Request, single: bool) -> tuple[Spectrum | None, Goal]:
    goal = goal_for(scatter.moments, request, single)
    matrix, sizes = scatter.matrix, scatter.sizes
    if request.scale:
        gain = 1 / scatter.moments.scale
        matrix, sizes = matrix * gain, sizes * gain * gain
        matrix *= gain[:, None]
    rank = scatter.moments.count - 1
    return scatter_spectrum(matrix, sizes, scatter.noise, rank, goal, request.threads), goal


def from_factor(factor: Factor, request: Request) -> tuple[Spectrum, Goal]:
    goal = goal_for(factor.moments, request, factor.single)
    return factor_spectrum(
        factor.matrix / factor.moments.scale if request.scale else factor.matrix, goal
    ), goal


def _tall(source: Source, request: Request) -> tuple[Spectrum, Moments, Goal]:
    single = source.single
    while request.solver == "auto":
        scatter = source.scatter(single)
        spectrum, goal = from_scatter(scatter, request, source.single)
        if spectrum:
            return spectrum, scatter.moments, goal
        if not single or scatter.noise < 1e-9:
            break
        single = False
    factor = source.factor(request.solver == "svd")
    spectrum, goal = from_factor(factor, request)
    return spectrum, factor.moments, goal


def _wide(source: LocalSource, request: Request) -> tuple[Spectrum, Moments, Goal]:
    moments, full = source.survey()
    centring, goal = Centring.of(moments, full, request.scale), goal_for(moments, request, source.single)
    spectrum = row_spectrum(source.rows, centring, goal, request.solver == "svd", request.threads)
    return to_components(source.rows, centring, spectrum, request.seed, request.threads), moments, goal


def _product_cost(source: Source) -> float:
    """Of one vector and the scatter matrix. A stored entry costs more than its multiplications."""
    dense = source.entries == source.n * source.d
    return (
        3.0 * source.entries * (0.6 if source.single else 1)
        if dense
        else 12.0 * source.entries + 60 * source.d
    )


def _krylov(source: Source, request: Request, budget: float) -> tuple[Spectrum, Moments, Goal]:
    moments, full = source.survey()
    centring, goal = Centring.of(moments, full, request.scale), goal_for(moments, request, source.single)
    # A residual bounds the eigenvalue's error. For the vectors' sake, float32 data gets a tighter one.
    tight = Goal(goal.most, goal.fraction, goal.total, min(goal.tolerance, 1e-5))
    cost, threads = _product_cost(source), request.threads
    if isinstance(source, LocalSource) and source.rows.sparse and 2 * source.n < source.d:
        # On the rows' side the basis is shorter.
        rows = source.rows
        operator = Operator(
            lambda left: centring.scores(
                rows, centring.combinations(rows, left, False, threads), False, threads
            ),
            source.n,
            cost,
        )
        left = Spectrum(*krylov_pairs(operator, tight, request.seed, threads, budget))
        return to_components(rows, centring, left, request.seed, threads), moments, goal
    operator = Operator(lambda vectors: source.times_scatter(centring, vectors, False), source.d, cost)
    return Spectrum(*krylov_pairs(operator, tight, request.seed, threads, budget)), moments, goal


def _direct_cost(source: Source, side: int, request: Request) -> float:
    """Infinite if the square matrix would not fit in memory, unless the result is as large itself."""
    if SQUARE_COPIES * 8 * side**2 > ALLOWANCE + source.nbytes and (
        request.fraction or request.most < side / 4
    ):
        return math.inf
    forming = source.n * source.d * side / (4 if source.single else 2)
    if side == source.d and source.entries * 10 < source.n * source.d:
        forming = 25.0 * source.entries**2 / source.n
    return forming + side**3


def _krylov_cost(source: Source, side: int, request: Request) -> float:
    vectors = 3 * (side // 10 if request.fraction else request.most) + 12 * BLOCK
    return vectors * (_product_cost(source) + 2 * vectors * side + 2e6 / BLOCK) + 4 * vectors**3


def find_spectrum(source: Source, request: Request) -> tuple[Spectrum, Moments, Goal]:
    wide = isinstance(source, LocalSource) and source.n < source.d
    side = source.n if wide else source.d
    if request.solver == "auto" and side > 200:
        budget = _direct_cost(source, side, request)
        if _krylov_cost(source, side, request) < budget:
            try:
                return _krylov(source, request, budget)
            except OverBudget:
                pass
    return _wide(source, request) if wide and isinstance(source, LocalSource) else _tall(source, request)
