"""Data with fewer rows than columns: decompose the transpose, then turn its vectors into components."""

from collections.abc import Iterator

import numpy as np

from .. import _kernels
from .._kernels.rows import Rows
from .._scaling import Array
from .centring import Centring
from .direct import Products, scatter_spectrum
from .factor import factor_spectrum
from .matrices import EPSILON, SLAB, complete_basis, multiply, spans, triangle
from .request import Request, goal_for
from .scatter import products
from .second_pass import SecondPass
from .source import LocalSource
from .spectrum import Goal, Solution, Spectrum


def _slabs(rows: Rows, centring: Centring, threads: int) -> Iterator[Array]:
    """The transpose of the centred rows, a block at a time."""
    for column, width in spans(rows.d, max(SLAB // rows.n, min(4 * rows.n, 8 * SLAB // rows.n), 1024)):
        yield _kernels.pca.read_window(rows, centring, 0, rows.n, column, width, threads).T


def _gram(blocks: Iterator[Array], single: bool, threads: int) -> tuple[Array, Array, float]:
    """The summed products of the blocks' columns, the columns' sizes and the noise."""
    parts = (products(Rows(block), None, single, threads) for block in blocks)
    matrix, _, sizes, noise = next(parts)
    for part, _, squares, part_noise in parts:
        matrix += part
        sizes += squares
        noise = max(noise, part_noise)
    return matrix, sizes, noise


def _gram_spectrum(rows: Rows, centring: Centring, goal: Goal, threads: int) -> Spectrum:
    """The spectrum of the Gram matrix of the rows."""
    # Centring costs the rows that have weight one dimension.
    rank = (rows.n if rows.weight_array is None else int(np.count_nonzero(rows.weight_array))) - 1
    # The last values of a whole spectrum are seldom large enough for float32.
    hopeful = rows.single and (goal.most < rows.n or goal.fraction is not None)
    for single in [True, False] if hopeful else [False]:
        gram = Products(*_gram(_slabs(rows, centring, threads), single, threads), rank)
        spectrum = scatter_spectrum(gram, goal, threads)
        if spectrum.errors is None:
            return spectrum
        if not gram.single:
            break

    def scatter_along(directions: Array) -> Array:
        blocks = (multiply(slab, directions.T, threads) for slab in _slabs(rows, centring, threads))
        return _gram(blocks, False, threads)[0]

    def times_gram(directions: Array) -> Array:
        total = np.zeros(directions.shape)
        for slab in _slabs(rows, centring, threads):
            total += _kernels.pca.combine(Rows(slab), None, threads, matrix=directions.T)
        return total

    return SecondPass(scatter_along, times_gram, threads).spectrum(spectrum, gram, goal)


def _householder_spectrum(rows: Rows, centring: Centring, goal: Goal, threads: int) -> Spectrum:
    """The same, from a blocked QR of the transpose."""
    factor = np.empty((0, rows.n))
    for slab in _slabs(rows, centring, threads):
        factor = triangle(np.vstack([factor, slab]))
    return factor_spectrum(factor, goal)


def to_components(rows: Rows, centring: Centring, spectrum: Spectrum, threads: int) -> Spectrum:
    """From left singular vectors u to right ones, Aᵀu / |Aᵀu|."""
    values = spectrum.values
    real = int(np.count_nonzero(values > (64 * EPSILON) ** 2 * values[0]))
    vectors = np.empty((len(values), rows.d))
    for first, count in spans(real, max(8, 2**22 // rows.d // 8 * 8)):
        group = slice(first, first + count)
        left = spectrum.vectors[group] / np.sqrt(values[group])[:, None]
        vectors[group] = centring.combinations(rows, left, threads)
    # Where the singular value is zero, any direction outside the others will do.
    complete_basis(vectors, real, threads)
    return Spectrum(values, vectors, spectrum.rest)


def solve_wide(source: LocalSource, request: Request) -> Solution:
    moments, full = source.survey()
    centring, goal = Centring.of(moments, full, request.scale), goal_for(moments, request, source.single)
    decompose = _householder_spectrum if request.solver == "svd" else _gram_spectrum
    spectrum = decompose(source.rows, centring, goal, request.threads)
    return Solution(to_components(source.rows, centring, spectrum, request.threads), moments, goal.total)
