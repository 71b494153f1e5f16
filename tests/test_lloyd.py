"""From given centres, every shortcut must take the reference's steps."""

import functools

import numpy as np
import pytest
import reference
import scipy.sparse as sp
from numpy.random import default_rng
from numpy.testing import assert_allclose, assert_array_equal
from samples import KINDS, assert_exact, blobs, layouts

import centroidal as cd

pytestmark = pytest.mark.usefixtures("isa")


def assert_same_run(fit, expected, X, weights=None):
    centers, labels, history = expected
    assert_array_equal(fit.labels, labels)
    size = abs(centers).max(1, keepdims=True) + np.median(abs(X), 0)
    assert (abs(fit.centers - centers) <= (2e-7 if X.dtype == "f4" else 1e-11) * size).all()
    assert_allclose(fit.history * fit.total_weight, history, rtol=1e-7)
    assert_exact(fit, X, weights)


@functools.cache
def hard_case(kind, n, d, k, dtype):
    X = KINDS[kind](default_rng(k), n, d).astype(dtype)
    return X, reference.lloyd(X, X[:k], 25)


SHAPES = [(4500, 2, 40), (700, 4, 4), (600, 9, 5), (2500, 12, 12), (1500, 20, 70), (400, 130, 33)]


@pytest.mark.parametrize(("n", "d", "k"), SHAPES)
@pytest.mark.parametrize(
    ("kind", "dtype"),
    [(kind, "f8") for kind in KINDS] + [("blobs", "f4"), ("huge rows", "f4"), ("tiny", "f4")],
)
def test_hard_data(kind, dtype, n, d, k):
    X, expected = hard_case(kind, n, d, k, dtype)
    assert_same_run(cd.kmeans(X, k, init=X[:k], max_iter=25, tol=0), expected, X)


@pytest.mark.parametrize("dtype", ["f4", "f8", "u1", "i4"])
@pytest.mark.parametrize(("d", "k"), [(1, 6), (3, 20), (24, 20)])
def test_dtypes_layouts_and_weights(d, k, dtype):
    rng = default_rng(d)
    X = (rng.random((900, d)) * 250).astype(dtype)
    weights = rng.integers(0, 4, 900) * 0.5
    expected = reference.lloyd(X, X[:k], 15, weights)
    for held in layouts(X):
        assert_same_run(
            cd.kmeans(held, k, init=X[:k], max_iter=15, tol=0, sample_weight=weights), expected, X, weights
        )


@pytest.mark.parametrize(
    ("n", "d", "k"), [(1, 1, 1), (50, 7, 1), (37, 2, 37), (37, 40, 37), (4000, 2, 2000), (3000, 6, 1500)]
)
def test_extreme_k(n, d, k):
    X = default_rng(0).normal(size=(n, d))
    assert_same_run(cd.kmeans(X, k, init=X[:k], max_iter=3, tol=0), reference.lloyd(X, X[:k], 3), X)


@pytest.mark.parametrize("k", [5, 150])
@pytest.mark.parametrize("kind", ["uniform", "exact ties", "huge rows"])
def test_sparse(kind, k):
    rng = default_rng(0)
    X = KINDS[kind](rng, 700, 120) * (rng.random((700, 120)) < 0.06)
    expected = reference.lloyd(X, X[:k], 10)
    for form in (sp.csr_array, sp.csc_matrix):
        assert_same_run(cd.kmeans(form(X), k, init=X[:k], max_iter=10, tol=0), expected, X)


@pytest.mark.parametrize("empty", ["farthest", "drop"])
@pytest.mark.parametrize("d", [2, 30])
def test_empty_clusters(d, empty):
    rng = default_rng(0)
    X = np.repeat(blobs(rng, 400, d), 3, axis=0)
    start = np.r_[X[:12], rng.normal(size=(20, d)) + 1000]
    fit = cd.kmeans(X, 32, init=start, max_iter=20, tol=0, empty=empty)
    assert_same_run(fit, reference.lloyd(X, start, 20, empty=empty), X)
    assert len(fit.centers) == (4 if empty == "drop" else 32)


@pytest.mark.parametrize("d", [1, 20])
def test_a_huge_row_passes_through_a_cluster_and_leaves_no_trace(d):
    X = np.r_[default_rng(0).random((300, d)), np.full((1, d), 1e17), np.full((5, d), 1.4e17)]
    start = np.array([np.zeros(d), np.full(d, 2.5e17), *np.full((3, d), -1e19)])
    fit = cd.kmeans(X, 5, init=start, tol=0, empty="drop")
    assert fit.sizes.tolist() == [300, 6]
    assert_allclose(fit.centers[0], X[:300].mean(0), rtol=1e-14)


def test_a_heavy_row_passes_through_a_cluster_and_leaves_no_trace():
    X, weights = np.array([[0.1], [0.3], [6], [7]]), [1, 1, 1e18, 1e19]
    fit = cd.kmeans(X, 3, init=[[6], [7.5], [99]], sample_weight=weights, tol=0)
    assert_same_run(fit, reference.lloyd(X, [[6], [7.5], [99]], 300, weights), X, weights)


@pytest.mark.parametrize(("n", "d", "k"), [(300_000, 2, 30), (40_000, 10, 12), (5000, 64, 100)])
def test_bits_do_not_depend_on_threads(n, d, k):
    X = default_rng(0).normal(size=(n, d))
    first, *others = (cd.kmeans(X, k, init=X[:k], max_iter=8, n_threads=threads) for threads in (1, 2, 5))
    for fit in others:
        assert fit.centers.tobytes() == first.centers.tobytes()
        assert fit.history.tobytes() == first.history.tobytes()
    assert_exact(first, X)


def test_tolerance_is_relative_to_the_distortion():
    X = np.r_[default_rng(0).random((2000, 2)), [[1e6, 1e6]]]
    start = np.r_[X[:9], X[-1:]]
    loose, default, exact = (cd.kmeans(X, 10, init=start, tol=tol) for tol in (1, 1e-4, 0))
    assert loose.converged
    assert loose.n_iter < default.n_iter <= exact.n_iter
    assert default.inertia < 1.001 * exact.inertia
    assert not cd.kmeans(X, 10, init=start, max_iter=2).converged


@pytest.mark.parametrize("d", [2, 20])
def test_fewer_distinct_rows_than_clusters(d):
    X = np.repeat(default_rng(0).random((5, d)), 300, axis=0)
    with pytest.warns(UserWarning, match="5 distinct"):
        fit = cd.kmeans(X, 8, init=default_rng(1).random((8, d)))
    assert fit.converged
    assert fit.n_iter < 20
    assert fit.inertia < 1e-20


@pytest.mark.filterwarnings("ignore:.*distinct")
@pytest.mark.parametrize("start", [[[1 + 1e-9], [1]], [[1], [1e100]]])
def test_float32_centres_are_rounded_even_if_they_never_move(start):
    X = np.float32([[1], [1]])
    fit = cd.kmeans(X, 2, init=start)
    assert np.isfinite(fit.centers).all()
    assert_exact(fit, X)


def test_converged_means_that_no_label_is_left_to_change():
    # Putting the centres in order can send tied rows elsewhere after the last step.
    for seed in range(300):
        X = default_rng(seed).integers(0, 3, (30, 3)).astype(float)
        fit = cd.kmeans(X, 12, init="random", n_init=1, refine=False, max_iter=1, tol=0, random_state=seed)
        if fit.converged and fit.sizes.all():
            assert_allclose(cd.update(X, fit.labels, 12), fit.centers, atol=1e-12)
