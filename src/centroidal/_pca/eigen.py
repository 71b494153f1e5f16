"""The leading eigenpairs of a symmetric matrix."""

import numpy as np

from .._scaling import Array
from . import lapack
from .request import Goal


def leading_pairs(matrix: Array, goal: Goal, threads: int) -> tuple[Array, Array]:
    """Eigenvalues, largest first, and eigenvectors as rows. Errors are a few ulps of the largest value."""
    values, vectors = lapack.call(4 * len(matrix) ** 3, np.linalg.eigh, matrix)
    count = goal.count(values[::-1])
    return values[::-1][:count].copy(), vectors.T[::-1][:count].copy()


def all_pairs(matrix: Array, threads: int) -> tuple[Array, Array]:
    return leading_pairs(matrix, Goal(len(matrix), None, 0.0, 0.0), threads)
