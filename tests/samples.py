"""Generated data for the k-means tests, much of it made to sit on the edges of the shortcuts."""

import numpy as np
import reference
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse


def blobs(rng, n, d, groups=8, spread=10.0):
    return rng.uniform(-spread, spread, (groups, d))[rng.integers(groups, size=n)] + rng.normal(size=(n, d))


def _near_ties(rng, n, d):
    return rng.integers(0, 3, (n, d)) + rng.normal(scale=1e-9, size=(n, d))


def _huge_rows(rng, n, d):
    X = rng.normal(size=(n, d))
    X[rng.choice(n, 12, replace=False)] *= 10.0 ** rng.integers(6, 18, (12, 1))
    return X


def _beyond_float32(rng, n, d):
    return rng.normal(size=(n, d)) * 10.0 ** rng.choice([-60, 0, 0, 0, 25, 100], (n, 1))


KINDS = {
    "uniform": lambda rng, n, d: rng.random((n, d)),
    "blobs": blobs,
    "exact ties": lambda rng, n, d: rng.integers(0, 2 + 12 // d, (n, d)).astype(float),
    "near ties": _near_ties,
    "heavy tails": lambda rng, n, d: rng.standard_cauchy((n, d)),
    "fine structure": lambda rng, n, d: blobs(rng, n, d, 3, 1e7),
    "huge rows": _huge_rows,
    "offset": lambda rng, n, d: rng.normal(size=(n, d)) + 1e6,
    "mixed units": lambda rng, n, d: rng.normal(size=(n, d)) * np.logspace(-6, 6, d),
    "tiny": lambda rng, n, d: rng.normal(size=(n, d)) * 1e-30,
    "beyond float32": _beyond_float32,
}


def layouts(X):
    """The same values in C order, in Fortran order, and strided backwards."""
    wide = np.zeros((2 * len(X), 3 * X.shape[1]), X.dtype)
    wide[::-2, ::3] = X
    return X, np.asfortranarray(X), wide[::-2, ::3]


def assert_exact(fit, X, weights=None):
    """The labels, sizes and inertia belong to the centres returned."""
    assert_array_equal(fit.labels, reference.assign(X, fit.centers))
    assert_array_equal(fit.sizes, np.bincount(fit.labels, minlength=len(fit.centers)))
    assert_allclose(fit.inertia, reference.inertia(X, fit.centers, weights), rtol=1e-10)
    assert_allclose(fit.cluster_inertias.sum(), fit.inertia, rtol=1e-12)


def shuffled(X, rng):
    """The CSR matrix, with each row's entries in random order."""
    X = sparse.csr_array(X)
    order = np.lexsort((rng.random(X.nnz), np.repeat(np.arange(X.shape[0]), np.diff(X.indptr))))
    return sparse.csr_array((X.data[order], X.indices[order], X.indptr), X.shape)
