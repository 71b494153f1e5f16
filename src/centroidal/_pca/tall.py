"""Data with more rows than columns: decompose its scatter matrix, or its triangular factor."""

from .._scaling import Array, Moments
from .centring import Centring
from .direct import Products, scatter_spectrum
from .factor import Factor, factor_spectrum
from .forecast import worth_trying_single
from .request import Request, goal_for
from .scatter import Scatter, rotated_scatter
from .second_pass import SecondPass
from .source import LocalSource, Source
from .spectrum import Solution


def solve_factor(factor: Factor, request: Request) -> Solution:
    goal = goal_for(factor.moments, request, factor.single)
    matrix = factor.matrix / factor.moments.scale if request.scale else factor.matrix
    return Solution(factor_spectrum(matrix, goal), factor.moments, goal.total)


def _products(scatter: Scatter, request: Request) -> Products:
    """The matrix in the units that are decomposed."""
    matrix, sizes = scatter.matrix, scatter.sizes
    if request.scale:
        gain = 1 / scatter.moments.scale
        matrix *= gain
        matrix *= gain[:, None]
        sizes = sizes * gain * gain
    return Products(matrix, sizes, scatter.noise, scatter.moments.count - 1)


def _second_pass(source: LocalSource, moments: Moments, request: Request) -> SecondPass:
    centring = Centring.of(moments, True, request.scale)

    def scatter_along(directions: Array) -> Array:
        return rotated_scatter(source.rows, centring, directions, request.threads)

    def times_scatter(directions: Array) -> Array:
        stored = Centring.of(*source.survey(), request.scale) if source.rows.sparse else centring
        return source.times_scatter(stored, directions, False)

    return SecondPass(scatter_along, times_scatter, request.threads)


def solve_tall(source: Source, request: Request) -> Solution:
    if request.solver == "svd":
        return solve_factor(source.factor(True), request)
    for single in [True, False] if worth_trying_single(source, request) else [False]:
        scatter = source.scatter(single)
        goal, products = goal_for(scatter.moments, request, source.single), _products(scatter, request)
        spectrum = scatter_spectrum(products, goal, request.threads)
        if spectrum.errors is None or not products.single:
            break
    if spectrum.errors is not None:
        if not isinstance(source, LocalSource):
            return solve_factor(source.factor(False), request)
        spectrum = _second_pass(source, scatter.moments, request).spectrum(spectrum, products, goal)
    return Solution(spectrum, scatter.moments, goal.total)
