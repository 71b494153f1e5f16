"""The choice of route, by cost and then by accuracy. Costs are float64 multiplications on the tiles."""

import dataclasses
import math

import numpy as np

from .._scaling import Array, Moments
from .centring import Centring
from .direct import Products, factor_spectrum, scatter_spectrum
from .eigen import eigen_cost
from .forecast import worth_trying_single
from .iteration import iterate
from .krylov import LEAST_SIZE
from .request import Request, goal_for
from .second_pass import SecondPass
from .source import ALLOWANCE, LocalSource, Source
from .spectrum import Goal, Spectrum
from .summaries import Factor, Scatter, rotated_scatter
from .wide import gram_spectrum, householder_spectrum, to_components

# Copies of a square matrix that a direct route holds.
SQUARE_COPIES = 4


def from_factor(factor: Factor, request: Request) -> tuple[Spectrum, Goal]:
    goal = goal_for(factor.moments, request, factor.single)
    return factor_spectrum(
        factor.matrix / factor.moments.scale if request.scale else factor.matrix, goal
    ), goal


def _products(scatter: Scatter, request: Request) -> Products:
    """The matrix in the units that are decomposed."""
    matrix, sizes = scatter.matrix, scatter.sizes
    if request.scale:
        gain = 1 / scatter.moments.scale
        matrix *= gain
        matrix *= gain[:, None]
        sizes = sizes * gain * gain
    return Products(matrix, sizes, scatter.noise, scatter.moments.count - 1)


def _by_factor(source: Source, request: Request) -> tuple[Spectrum, Moments, Goal]:
    factor = source.factor(request.solver == "svd")
    spectrum, goal = from_factor(factor, request)
    return spectrum, factor.moments, goal


def _tall(source: Source, request: Request) -> tuple[Spectrum, Moments, Goal]:
    if request.solver == "svd":
        return _by_factor(source, request)
    threads = request.threads
    for single in [True, False] if worth_trying_single(source, request) else [False]:
        scatter = source.scatter(single)
        moments, goal = scatter.moments, goal_for(scatter.moments, request, source.single)
        products = _products(scatter, request)
        spectrum = scatter_spectrum(products, goal, threads)
        if spectrum.errors is None:
            return spectrum, moments, goal
        if not products.single:
            break
    if not isinstance(source, LocalSource):
        return _by_factor(source, request)
    centring = Centring.of(moments, True, request.scale)

    def times_scatter(directions: Array) -> Array:
        stored = Centring.of(*source.survey(), request.scale) if source.rows.sparse else centring
        return source.times_scatter(stored, directions, False)

    again = SecondPass(
        lambda along: rotated_scatter(source.rows, centring, along, threads), times_scatter, threads
    )
    return again.spectrum(spectrum, products, goal), moments, goal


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


def _compacted(source: LocalSource, request: Request) -> tuple[Spectrum, Moments, Goal] | None:
    """Hashed features leave most columns empty, and those would only lengthen every vector."""
    narrower, kept = source.without_empty_columns()
    if len(kept) < (request.most if request.fraction is None else 1):
        return None
    moments = source.survey()[0]  # first, so that errors name the true column
    spectrum, _, goal = find_spectrum(
        narrower, dataclasses.replace(request, most=min(request.most, len(kept)))
    )
    vectors = np.zeros((len(spectrum.values), source.d))
    vectors[:, kept] = spectrum.vectors
    return Spectrum(spectrum.values, vectors, spectrum.rest), moments, goal


def find_spectrum(source: Source, request: Request) -> tuple[Spectrum, Moments, Goal]:
    long_sparse = isinstance(source, LocalSource) and source.rows.sparse and source.d > source.entries / 8
    if long_sparse and isinstance(source, LocalSource) and (found := _compacted(source, request)):
        return found
    wide = isinstance(source, LocalSource) and source.n < source.d
    side = source.n if wide else source.d
    if request.solver == "auto" and side > LEAST_SIZE:
        found = iterate(source, request, _direct_cost(source, side, request))
        if found:
            return found
    return _wide(source, request) if wide and isinstance(source, LocalSource) else _tall(source, request)
