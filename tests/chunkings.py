"""Ways in which people's Dask arrays are cut, and data to cut."""

import dask.array as da
import numpy as np
from numpy.testing import assert_allclose, assert_array_equal


def blobs(n=3000, d=6, k=5, dtype="f8", seed=0, spread=3.0):
    rng = np.random.default_rng(seed)
    X = rng.normal(0, spread, (k, d))[rng.integers(k, size=n)] + rng.normal(size=(n, d))
    return (np.clip(X * 8 + 128, 0, 255) if np.dtype(dtype).kind in "iu" else X).astype(dtype)


def uneven(X):
    n = len(X)
    return da.from_array(X, ((0, 1, n // 3, 0, 2, n - n // 3 - 3, 0), -1))


def unknown(X):
    """Filtered from twice as many rows and then one chunk more, which is left empty."""
    keep = np.r_[np.tile([True, False], len(X)), np.zeros(len(X) // 2, bool)]
    padded = np.zeros((len(keep), X.shape[1]), X.dtype)
    padded[keep] = X
    return da.from_array(padded, (len(X) // 2, -1))[da.from_array(keep, len(X) // 2)]


CHUNKINGS = {
    "one": lambda X: da.from_array(X, -1),
    "many": lambda X: da.from_array(X, (len(X) // 20 + 1, -1)),
    "uneven and empty": uneven,
    "unknown": unknown,
    "split columns": lambda X: uneven(X).rechunk({1: X.shape[1] // 2 + 1}),
    "unknown and split": lambda X: da.concatenate(
        [unknown(X[:, :1]), unknown(X[:, 1:])], axis=1, allow_unknown_chunksizes=True
    ),
}


def assert_same_fit(found, expected, rtol=1e-11):
    assert isinstance(found.labels, da.Array)
    assert found.centers.dtype == expected.centers.dtype
    assert_allclose(found.centers, expected.centers, rtol=rtol, atol=rtol)
    assert_array_equal(found.labels.compute(), expected.labels, strict=True)
    assert_array_equal(found.sizes, expected.sizes)
    assert (found.n_iter, found.converged) == (expected.n_iter, expected.converged)
    for name in ("inertia", "cluster_inertias", "total_weight", "history", "restarts"):
        assert_allclose(getattr(found, name), getattr(expected, name), rtol=max(rtol, 1e-8), atol=1e-20)


def assert_same_model(found, expected, rtol=1e-8):
    assert (found.n_components, found.n_samples) == (expected.n_components, expected.n_samples)
    for name in ("explained_variance", "explained_variance_ratio", "total_variance", "mean", "scale"):
        assert_allclose(getattr(found, name), getattr(expected, name), rtol=rtol)
    assert_allclose(found.components, expected.components, atol=rtol**0.5)
