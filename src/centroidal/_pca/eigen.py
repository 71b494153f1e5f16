"""The leading eigenpairs of a symmetric matrix."""

import numpy as np

from .. import _kernels
from .._scaling import Array
from . import lapack
from .matrices import complete_basis, multiply, orthonormalize
from .spectrum import Goal

# Up to this size LAPACK is as quick, and starts no threads.
SMALL = 24
# Relative to the largest eigenvalue: values so close would lead inverse iteration to one vector,
LEAST_GAP = 1e-14
# values so small are the solver's own noise, so that any basis of their space will do,
NULL = 1e-13
# and from here up they have ten digits.
RESOLVED = 1e-5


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
        real = int(np.count_nonzero(values > NULL * values[0]))
        gap = (values[:-1] - values[1:])[:real].min(initial=values[0])
        if real and gap > LEAST_GAP * values[0]:
            vectors = reduced.vectors(values[:real])
            del reduced
            if real < len(values):
                vectors = np.vstack([vectors, np.empty((len(values) - real, size))])
            if real < len(values) or gap < 1e-3 * values[0]:
                complete_basis(vectors, real, threads)
            return values, vectors
        del reduced
        values, vectors = lapack.call(4 * size**3, np.linalg.eigh, matrix)
    count = goal.count(values[::-1])
    return values[::-1][:count].copy(), vectors.T[::-1][:count].copy()


def all_pairs(matrix: Array, threads: int) -> tuple[Array, Array]:
    return leading_pairs(matrix, Goal(len(matrix)), threads)


def refine_pairs(matrix: Array, values: Array, vectors: Array, floor: float, threads: int) -> float:
    """Improve, in place, the small ones among all the eigenpairs, down to values of `floor`.

    A matrix whose columns differ in size holds eigenvalues far below an eigensolver's noise. They are those
    of the Schur complement of the large pairs, which has no large entries left. Returns the size of the last
    complement solved, to which the solver's noise in the smallest values is relative.
    """
    # A negative value shows how far down the matrix is rounding noise.
    large = int(np.count_nonzero(values > max(RESOLVED * values[0], floor, -100 * values[-1])))
    if not 0 < large < len(values):
        return float(abs(values[0]))
    upper, lower = vectors[:large], vectors[large:]
    rotated = multiply(vectors, multiply(matrix, lower.T, threads), threads)
    leak = rotated[:large] / values[:large, None]
    complement = rotated[large:] - multiply(leak.T, rotated[:large], threads)
    small, turn = all_pairs(complement, threads)
    resolved = refine_pairs(complement, small, turn, floor, threads)
    cleaned = lower - multiply(leak.T, upper, threads)
    upper += multiply(leak, lower, threads)
    lower[:] = multiply(turn, cleaned, threads)
    values[large:] = np.minimum(small, values[large - 1])
    if abs(leak).max() > 1e-8:  # the turn is orthogonal only up to its square
        orthonormalize(vectors, threads)
    return resolved
