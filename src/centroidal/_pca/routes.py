"""The choice of route, by cost and then by accuracy. Costs are float64 multiplications on the tiles."""

import dataclasses
import math

from .._input.narrowing import find_narrowing
from .eigen import eigen_cost
from .iteration import iterate
from .krylov import LEAST_SIZE
from .request import Request
from .source import ALLOWANCE, LocalSource, Source
from .spectrum import Solution
from .tall import solve_tall
from .wide import solve_wide

# Copies of a square matrix that a direct route holds.
SQUARE_COPIES = 4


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


def _solve_narrowed(source: LocalSource, request: Request) -> Solution | None:
    narrowing = find_narrowing(source.rows)
    if narrowing is None or (request.fraction is None and request.most > len(narrowing.kept)):
        return None
    moments = source.survey()[0]  # first, so that errors name the true column
    fewer = dataclasses.replace(request, most=min(request.most, len(narrowing.kept)))
    spectrum, _, total = solve(LocalSource(narrowing.narrowed(source.rows), source.threads), fewer)
    spectrum.vectors = narrowing.widened(spectrum.vectors)
    return Solution(spectrum, moments, total)


def solve(source: Source, request: Request) -> Solution:
    local = source if isinstance(source, LocalSource) else None
    if local and (found := _solve_narrowed(local, request)):
        return found
    side = min(source.n, source.d) if local else source.d
    may_iterate = request.solver == "auto" and side > LEAST_SIZE
    if may_iterate and (found := iterate(source, request, _direct_cost(source, side, request))):
        return found
    return solve_wide(local, request) if local and side < source.d else solve_tall(source, request)
