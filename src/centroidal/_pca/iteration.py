"""The Krylov route: which operator to iterate on, in which precision, and for how long."""

import numpy as np

from .._scaling import Array, Moments
from .centring import Centring
from .krylov import BLOCK, CACHED_ENTRIES, Imprecise, Operator, OverBudget, krylov_pairs
from .request import Request, goal_for
from .source import ALLOWANCE, LocalSource, Source
from .spectrum import Solution, Spectrum
from .wide import to_components

# Blocks of vectors that a search holds at least, counting its basis and temporaries.
BLOCKS_HELD = 12
# So large a file is unlikely to stay in memory between passes. Each vector then pays for reading it.
UNCACHED_ENTRIES = 2**30
DISK_COST = 50
# A float32 product errs by 1e-7 of the largest eigenvalue along its vector, and by 1e-7 of the geometric mean
# of the two values along a smaller one. These shares of the largest keep both errors within the tolerance.
SINGLE_RESOLVED = 1e-3
SINGLE_DEPTH = 2e-6


class _Iteration:
    """The Krylov route. Nothing is read until it runs, so asking for its cost is free."""

    def __init__(self, source: Source, request: Request, single: bool) -> None:
        self.source, self.request, self.single = source, request, single
        cached = source.entries < CACHED_ENTRIES
        if source.entries < source.n * source.d:
            cost = 20.0 * source.entries + 30 * source.d
        else:
            cost = (2.2 if single else 3.0 if cached else 4.5) * source.entries
        if source.nbytes == 0 and source.entries > UNCACHED_ENTRIES:
            cost += DISK_COST * source.entries
        self.rows = source.rows if isinstance(source, LocalSource) else None
        if self.rows is not None and self.rows.sparse and 2 * source.n < source.d:
            # On the rows' side the basis is shorter.
            self.operator = Operator(self._times_gram, source.n, cost)
        elif single:
            block = BLOCK if cached else 2 * BLOCK
            self.operator = Operator(
                self._times_scatter, source.d, cost, block, SINGLE_RESOLVED, SINGLE_DEPTH
            )
        else:
            self.operator = Operator(self._times_scatter, source.d, cost)
        affordable = int((ALLOWANCE + source.nbytes) / (8 * BLOCKS_HELD * self.operator.size))
        if request.most <= 2 and self.operator.size > max(source.entries / 40, 20_000):
            affordable = 2  # keeping so long a basis orthogonal is most of the work
        self.operator.block = max(2, min(self.operator.block, affordable))

    def _times_scatter(self, vectors: Array) -> Array:
        return self.source.times_scatter(self.centring, vectors, self.single)

    def _times_gram(self, vectors: Array) -> Array:
        assert self.rows is not None
        rows, threads = self.rows, self.request.threads
        return self.centring.scores(rows, self.centring.combinations(rows, vectors, threads), threads)

    def run(self, budget: float) -> Solution:
        source, request = self.source, self.request
        moments, full = source.survey()
        self.centring = Centring.of(moments, full, request.scale)
        goal = goal_for(moments, request, source.single)
        if self.single and not _suits_single(moments):
            raise Imprecise
        spectrum = Spectrum(*krylov_pairs(self.operator, goal, request.seed, request.threads, budget))
        if self.rows is not None and self.operator.size != source.d:
            spectrum = to_components(self.rows, self.centring, spectrum, request.threads)
        return Solution(spectrum, moments, goal.total)


def _suits_single(moments: Moments) -> bool:
    """Whether the columns' spreads and the weights keep float32 products far from overflow and underflow."""
    variances = moments.squares[moments.squares > 0] / moments.weight
    sizes = np.r_[variances, moments.weight / moments.count]
    return bool(sizes.min() > 1e-12 and sizes.max() < 1e12)


def iterate(source: Source, request: Request, rival: float) -> Solution | None:
    """The spectrum, unless a direct route that costs `rival` would be, or turns out to be, quicker."""
    dense = source.entries == source.n * source.d
    for single in [True, False] if source.single and dense else [False]:
        iteration = _Iteration(source, request, single)
        budget = iteration.operator.budget(request.goal(1.0, source.single), rival)
        if request.fraction is not None:
            # By then the result is itself about as large as a direct route's matrix.
            budget = min(budget, iteration.operator.search_cost(min(source.n, source.d) / 3))
        try:
            if budget:
                return iteration.run(budget)
        except Imprecise:
            continue
        except OverBudget:
            pass
        break
    return None
