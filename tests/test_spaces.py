"""scale=True and metric="cosine"."""

import numpy as np
import pytest
import reference
import scipy.sparse as sp
from numpy.random import default_rng
from numpy.testing import assert_allclose, assert_array_equal
from samples import blobs, layouts

import centroidal as cd

pytestmark = pytest.mark.usefixtures("isa")


def containers(X):
    return (*layouts(X), sp.csr_array(X))


@pytest.mark.parametrize(("d", "density"), [(3, 1), (20, 1), (300, 0.04)])
def test_scaling_is_lloyd_on_standardised_columns(d, density):
    rng = default_rng(0)
    X = blobs(rng, 600, d) * np.logspace(-3, 5, d) * (rng.random((600, d)) < density)
    X[:, 1] = 7
    mean, scale = X.mean(0), np.where(X.std(0) > 0, X.std(0, ddof=1), 1)
    Z = (X - mean) / scale
    centers, labels, history = reference.lloyd(Z, Z[:9], 10)
    for held in containers(X):
        fit = cd.kmeans(held, 9, init=X[:9], max_iter=10, tol=0, scale=True)
        assert_allclose((fit.centers - mean) / scale, centers, atol=1e-10)
        assert_array_equal(fit.labels, labels)
        assert_array_equal(fit.predict(held), labels)
        assert_allclose(fit.transform(held).min(1) ** 2 @ np.ones(600), history[-1])
        assert fit.inertia == pytest.approx(history[-1])


def test_scaled_labels_belong_to_the_rounded_centres():
    X = (default_rng(0).normal(size=(5000, 2)) * [0.01, 1] + [1e4, 0]).astype("f4")
    fit = cd.kmeans(X, 30, scale=True, random_state=0)
    assert fit.centers.dtype == "f4"
    assert_array_equal(fit.predict(X), fit.labels)
    assert fit.inertia == pytest.approx(fit.inertia_of(X), rel=1e-12)
    assert fit.centers.tolist() == sorted(fit.centers.tolist())


@pytest.mark.parametrize(("d", "density"), [(3, 1), (20, 1), (200, 0.07)])
def test_cosine_is_lloyd_on_the_sphere(d, density):
    rng = default_rng(0)
    X = rng.normal(1, 1, (600, d)) * 10.0 ** rng.integers(-8, 8, (600, 1)) * (rng.random((600, d)) < density)
    U = reference.unit_rows(X)
    start = U[:90].reshape(9, 10, d).sum(1)
    centers, labels, history = reference.lloyd(U, reference.unit_rows(start), 10, spherical=True)
    for held in containers(X):
        fit = cd.kmeans(held, 9, init=start, max_iter=10, tol=0, metric="cosine")
        assert_allclose(fit.centers, centers, atol=1e-12)
        assert_array_equal(fit.labels, labels)
        assert_array_equal(fit.predict(held), labels)
        assert fit.inertia == pytest.approx(history[-1])


@pytest.mark.parametrize("init", ["k-means++", "random"])
@pytest.mark.parametrize("d", [3, 100])
def test_zero_rows_never_become_centres(d, init):
    X = default_rng(0).normal(size=(400, d)) * (default_rng(1).random((400, d)) < 3 / d)
    X[::2] = 0
    for held in (X, sp.csr_array(X)):
        fit = cd.kmeans(held, 20, init=init, metric="cosine", random_state=0)
        assert_allclose(np.linalg.norm(fit.centers, axis=1), 1)
        assert_array_equal(fit.predict(held), fit.labels)


def test_cosine_after_scaling():
    X = blobs(default_rng(0), 500, 6, 4) * np.logspace(0, 5, 6)
    fit = cd.kmeans(X, 4, metric="cosine", scale=True, random_state=0)
    plain = cd.kmeans((X - X.mean(0)) / X.std(0, ddof=1), 4, metric="cosine", random_state=0)
    assert_array_equal(fit.predict(X), plain.labels)
    with pytest.raises(ValueError, match="sparse"):
        cd.kmeans(sp.csr_array(X), 4, metric="cosine", scale=True)


def test_cosine_of_rows_whose_squares_underflow():
    assert cd.kmeans(np.eye(3) * 1e-170, 3, metric="cosine", init=np.eye(3)).labels.tolist() == [0, 1, 2]


def test_scaling_with_the_largest_float32_as_a_fill_value():
    X = np.float32([[1, 2], [3, 5], [np.finfo("f4").max] * 2, [-np.finfo("f4").max, 0]])
    assert_allclose(cd.kmeans(X, 4, scale=True).centers[[0, 3], 0], X[[3, 2], 0])
