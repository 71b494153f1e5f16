"""The leading eigenpairs of a symmetric matrix."""

import numpy as np

from .. import _kernels
from .._scaling import Array
from . import lapack
from .matrices import orthonormalize
from .request import Goal

# Up to this size LAPACK is as quick, and starts no threads.
SMALL = 24
# Eigenvalues closer than this, relative to the largest, would lead inverse iteration to one vector.
LEAST_GAP = 1e-12


def eigen_cost(size: int, count: int) -> float:
    """In float64 multiplications at the tiles' speed. A large matrix is read from memory at every step."""
    return min(1.2 + size / 3000, 3) * size**3 + (2.5 * size + 600) * size * count + 4e6


def leading_pairs(matrix: Array, goal: Goal, threads: int) -> tuple[Array, Array]:
    """Eigenvalues, largest first, and eigenvectors as rows. Errors are a few ulps of the largest value."""
    size = len(matrix)
    if size <= SMALL:
        values, vectors = np.linalg.eigh(matrix)
    else:
        reduced = _kernels.pca.Tridiagonal(matrix, threads)
        values = reduced.values(goal.most)
        values = values[: goal.count(values)]
        gap = (values[:-1] - values[1:]).min(initial=values[0])
        if gap > LEAST_GAP * values[0] > 0:
            vectors = reduced.vectors(values)
            del reduced
            if gap < 1e-3 * values[0]:
                orthonormalize(vectors, threads)
            return values, vectors
        del reduced
        values, vectors = lapack.call(4 * size**3, np.linalg.eigh, matrix)
    count = goal.count(values[::-1])
    return values[::-1][:count].copy(), vectors.T[::-1][:count].copy()


def all_pairs(matrix: Array, threads: int) -> tuple[Array, Array]:
    return leading_pairs(matrix, Goal(len(matrix), None, 0.0, 0.0), threads)
