"""Products and orthonormal bases of float64 matrices, on the pool."""

import math
from typing import Any

import numpy as np

from .. import _kernels
from .._kernels.rows import Rows
from .._scaling import Array
from . import lapack

EPSILON = float(np.finfo(np.float64).eps)

# Values in a temporary block of a matrix that is too large to copy whole.
SLAB = 2**19
# Up to this size LAPACK's QR is quickest, and starts no threads.
SMALL_QR = 64


def spans(length: int, size: int) -> list[tuple[int, int]]:
    """The start and length of each piece."""
    return [(first, min(size, length - first)) for first in range(0, length, size)]


def multiply(left: Array, right: Array, threads: int) -> Array:
    out = np.empty((len(left), right.shape[1]))
    _kernels.pca.project(Rows(left), None, right, out, threads if left.size * out.shape[1] > 2e5 else 1)
    return out


def gram(vectors: Array, threads: int, weights: Array | None = None) -> Array:
    """The inner products of the rows, with a weight for each column."""
    columns = Rows(vectors.T)
    products = _kernels.pca.scatter(
        columns if weights is None else columns.weighted(weights), None, 64, threads
    )
    assert products is not None
    return products[0]


def mix_in_place(weights: Array, vectors: Array, threads: int) -> None:
    """Overwrite the first rows of `vectors` with ``weights @ vectors``."""
    for first, width in spans(vectors.shape[1], max(256, SLAB // len(vectors))):
        columns = vectors[:, first : first + width]
        columns[: len(weights)] = multiply(weights, columns, threads)


def orthonormalize(vectors: Array, threads: int, tolerance: float = 1e-13) -> None:
    """Gram-Schmidt on independent rows of about unit length, in place, by repeated Cholesky QR."""
    count = len(vectors)
    for _ in range(8):
        products = gram(vectors, threads)
        products.flat[:: count + 1] -= 1
        if max(products.max(), -products.min()) < tolerance:
            return
        error = math.sqrt(np.einsum("ij,ij", products, products))
        if error < 0.05:
            # I + E = L·Lᵀ has L⁻¹ = I - (the lower triangle of E, with half its diagonal), up to E².
            inverse = -np.tril(products)
            inverse.flat[:: count + 1] = 1 + inverse.diagonal() / 2
        else:
            products.flat[:: count + 1] += 1 + 16 * count * EPSILON
            lower = lapack.call(count**3, np.linalg.cholesky, products)
            inverse = lapack.call(3 * count**3, np.linalg.inv, lower)
        mix_in_place(inverse, vectors, threads)
        if error < 1e-8:
            return


def complete_basis(vectors: Array, known: int, threads: int) -> None:
    """Fill the rows after the `known` ones, which are nearly orthonormal, and make them all exactly so.

    Signs may change.
    """
    count, size = vectors.shape
    if size <= SMALL_QR:
        vectors[:] = np.linalg.qr(vectors[:known].T, mode="complete")[0].T[:count]
        return
    if 2 * known < count:
        # There is room for the others within the first `count` columns.
        if known:
            orthonormalize(vectors[:known], threads)
        square = lapack.call(4 * count**2 * known, np.linalg.qr, vectors[:known, :count].T, mode="complete")[
            0
        ]
        vectors[known:, :count], vectors[known:, count:] = square.T[known:], 0
        return
    if known < count:
        spare = np.random.default_rng(size).standard_normal(out=vectors[known:])
        overlaps = multiply(vectors[:known], spare.T, threads).T
        for first, width in spans(size, max(256, SLAB // known)):
            columns = slice(first, first + width)
            spare[:, columns] -= multiply(overlaps, vectors[:known, columns], threads)
        spare /= np.sqrt(np.einsum("ij,ij->i", spare, spare))[:, None]
        orthonormalize(spare, threads)  # which leaves only small corrections for the whole set
    orthonormalize(vectors, threads)


def triangle(stacked: Array) -> Array:
    """R of the Householder QR: at most as many rows as columns, and the same Gram matrix of columns."""
    height, width = stacked.shape
    if height <= width:
        return stacked
    factor: Any = lapack.call(4 * height * width**2, np.linalg.qr, stacked, mode="r")
    return np.asarray(factor)
