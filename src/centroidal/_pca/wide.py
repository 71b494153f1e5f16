"""Data with fewer rows than columns: decompose the transpose, then turn its vectors into components."""

from collections.abc import Iterator

import numpy as np

from .. import _kernels
from .._kernels.rows import Rows
from .._scaling import Array
from .centring import Centring
from .direct import Spectrum, factor_spectrum, scatter_spectrum
from .matrices import EPSILON, SLAB, multiply, orthonormalize, spans, triangle
from .request import Goal
from .summaries import products


def _slabs(rows: Rows, centring: Centring, threads: int) -> Iterator[Array]:
    """The transpose of the centred rows, a block at a time."""
    for column, width in spans(rows.d, max(SLAB // rows.n, min(4 * rows.n, 8 * SLAB // rows.n), 1024)):
        yield _kernels.pca.read_window(rows, centring, 0, rows.n, column, width, threads).T


def _gram_spectrum(rows: Rows, centring: Centring, goal: Goal, single: bool, threads: int) -> Spectrum | None:
    parts = (products(Rows(slab), None, single, threads) for slab in _slabs(rows, centring, threads))
    matrix, _, sizes, noise = next(parts)
    for part, _, squares, part_noise in parts:
        matrix += part
        sizes += squares
        noise = max(noise, part_noise)
    # Centring costs the rows that have weight one dimension.
    weighty = rows.n if rows.weight_array is None else int(np.count_nonzero(rows.weight_array))
    return scatter_spectrum(matrix, sizes, noise, weighty - 1, goal, threads)


def row_spectrum(rows: Rows, centring: Centring, goal: Goal, householder: bool, threads: int) -> Spectrum:
    """The spectrum of the Gram matrix of the rows."""
    # The last values of a whole spectrum are seldom large enough for float32.
    hopeful = rows.single and (goal.most < rows.n or goal.fraction is not None)
    for single in [] if householder else [True, False] if hopeful else [False]:
        if spectrum := _gram_spectrum(rows, centring, goal, single, threads):
            return spectrum
    factor = np.empty((0, rows.n))
    for slab in _slabs(rows, centring, threads):
        factor = triangle(np.vstack([factor, slab]))
    return factor_spectrum(factor, goal)


def to_components(rows: Rows, centring: Centring, spectrum: Spectrum, seed: int, threads: int) -> Spectrum:
    """From left singular vectors u to right ones, Aᵀu / |Aᵀu|."""
    values = spectrum.values
    real = int(np.count_nonzero(values > (64 * EPSILON) ** 2 * values[0]))
    vectors = np.empty((len(values), rows.d))
    for first, count in spans(real, max(8, 2**22 // rows.d // 8 * 8)):
        group = slice(first, first + count)
        left = spectrum.vectors[group] / np.sqrt(values[group])[:, None]
        vectors[group] = centring.combinations(rows, left, threads)
    if real < len(values):
        # Where the singular value is zero, any direction outside the others will do.
        np.random.default_rng(seed).standard_normal(out=vectors[real:])
        spare = vectors[real:]
        if real:
            spare -= multiply(multiply(vectors[:real], spare.T, threads).T, vectors[:real], threads)
        spare /= np.sqrt(np.einsum("ij,ij->i", spare, spare))[:, None]
    orthonormalize(vectors, threads)
    return Spectrum(values, vectors, spectrum.rest)
