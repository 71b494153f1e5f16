"""PCA as the textbook has it: the float64 SVD of the centred data."""

from typing import NamedTuple

import numpy as np


class Reference(NamedTuple):
    variances: np.ndarray
    components: np.ndarray
    mean: np.ndarray
    scale: np.ndarray


def reference_pca(X, scale=False, counts=None):
    """`counts` says how many times each row is repeated."""
    X = np.asarray(X, dtype=np.float64)
    if counts is not None:
        X = np.repeat(X, counts, axis=0)
    # Subtracting a row first keeps the mean accurate far from the origin, and exact for constant columns.
    near = X - X[0]
    centred = near - near.mean(axis=0)
    centred -= centred.mean(axis=0)
    divisor = max(len(X) - 1, 1)
    deviations = np.sqrt((centred**2).sum(axis=0) / divisor)
    deviations = np.where(scale & (deviations > 0), deviations, 1.0)
    _, singular, components = np.linalg.svd(centred / deviations, full_matrices=False)
    return Reference(singular**2 / divisor, components, X[0] + near.mean(axis=0), deviations)


def assert_agrees(model, X, scale=False, counts=None):
    """The variances are the reference's, and each component is a unit direction with that variance."""
    expected = reference_pca(X, scale, counts)
    r = model.n_components
    tolerance = 1e-4 if X.dtype == np.float32 else 1e-8
    deviations = np.sqrt(np.pad(expected.variances, (0, r))[:r])
    # The reference itself is only good to some ulps of the largest singular value.
    resolution = 1e-14 * deviations[0]
    np.testing.assert_allclose(np.sqrt(model.explained_variance), deviations, tolerance / 2, resolution)
    np.testing.assert_allclose(model.components @ model.components.T, np.eye(r), rtol=0, atol=1e-10)
    along = np.sqrt(((model.components @ expected.components.T) ** 2 * expected.variances).sum(axis=1))
    np.testing.assert_allclose(along, deviations, tolerance, 100 * resolution)
    np.testing.assert_allclose(model.total_variance, expected.variances.sum(), 1e-10)
    np.testing.assert_allclose(model.scale, expected.scale, 1e-10)
    np.testing.assert_allclose(model.mean, expected.mean, 1e-12, 1e-12 * float(abs(X.astype(float)).max()))
