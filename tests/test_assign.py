import numpy as np
import pytest
import reference
import scipy.sparse as sp
from numpy.random import default_rng
from numpy.testing import assert_allclose, assert_array_equal
from samples import KINDS, layouts

import centroidal as cd

pytestmark = pytest.mark.usefixtures("isa")


def check(X, centers):
    dense = X.toarray() if sp.issparse(X) else X
    assert_array_equal(cd.assign(X, centers), reference.assign(dense, centers))


@pytest.mark.parametrize("d", [1, 2, 3, 4, 5, 8, 17, 40])
def test_row_counts_around_every_tile_and_block(d):
    rng = default_rng(d)
    for n in (1, 2, 6, 7, 8, 9, 15, 16, 17, 31, 32, 33, 63, 64, 65, 255, 256, 257, 2047, 2048, 2049, 4097):
        for k in (3, 37):
            check(rng.normal(size=(n, d)), rng.normal(size=(k, d)))


@pytest.mark.parametrize("d", [1, 3, 6, 33])
def test_centre_counts_around_every_panel_and_group(d):
    rng = default_rng(d)
    for k in (1, 2, 3, 4, 5, 7, 8, 9, 15, 16, 17, 31, 32, 33, 47, 49, 255, 256, 257, 3001):
        check(rng.normal(size=(300, d)), rng.normal(size=(k, d)))


def test_column_counts_around_every_vector():
    rng = default_rng(0)
    for d in (*range(1, 36), 47, 48, 49, 63, 64, 65, 1023, 1025):
        check(rng.normal(size=(70, d)), rng.normal(size=(41, d)))


@pytest.mark.parametrize(
    "dtype", ["f2", "f4", "f8", "g", "?", "i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", ">f4"]
)
def test_every_dtype_and_layout(dtype):
    rng = default_rng(0)
    for d in (3, 9, 70):
        X = (rng.normal(size=(300, d)) * 20 + (0 if np.dtype(dtype).kind in "fi" else 100)).clip(-120, 200)
        X = (X > 100 if dtype == "?" else X).astype(dtype)
        for held in layouts(X):
            check(held, X[:35].astype(float) + 0.25)


@pytest.mark.parametrize("d", [2, 7, 48])
@pytest.mark.parametrize("kind", KINDS)
def test_hard_data(kind, d):
    X = KINDS[kind](default_rng(1), 2500, d)
    for k in (5, 70):
        check(X, X[:k])
        check(np.asfortranarray(X), X[:k])
    for rows in (X[70:74], X[60:100], X[66:74].clip(-3e38, 3e38).astype("f4")):
        check(rows, X[:70])
        check(rows, X[:70].clip(-3e38, 3e38).astype(rows.dtype))


@pytest.mark.parametrize("d", [3, 9])
@pytest.mark.parametrize("distance", [1e6, 1e13, 1e14, 1e15, 1e20, 1e60])
def test_rows_and_centres_far_from_the_rest(distance, d):
    rng = default_rng(0)
    X, centers = rng.normal(size=(400, d)), rng.normal(size=(30, d))
    X[::9] *= distance * rng.uniform(0.01, 3, (45, 1))
    centers[::3] *= distance
    check(X, centers)
    check(X, centers[::3])


@pytest.mark.parametrize("dtype", ["u1", "i1", "u2", "i2", "i4", "f4", "f8"])
def test_every_other_column_of_each_width(dtype):
    rng = default_rng(0)
    for d in (*range(1, 20), 33, 130):
        X = rng.integers(0 if dtype[0] == "u" else -128, 128 * (1 + (dtype[0] == "u")), (70, 2 * d - 1))
        for held in (X.astype(dtype)[:, ::2], X[:, ::2].astype(dtype)):
            check(held, X[:40, ::2] + 0.25)


@pytest.mark.parametrize("d", [1, 3, 20])
def test_ties_go_to_the_lowest_index(d):
    X = default_rng(0).normal(size=(500, d))
    assert_array_equal(cd.assign(X, np.tile(X[:20], (3, 1))), cd.assign(X, X[:20]))
    assert not cd.assign(np.zeros((50, d)), np.r_[np.eye(d), -np.eye(d)]).any()


def test_rows_on_a_bisector_follow_the_rounding_of_the_ordered_sum():
    rng = default_rng(0)
    for d in (2, 12, 100):
        centers = rng.normal(size=(40, d))
        pairs = rng.integers(40, size=(2, 600))
        X = (centers[pairs[0]] + centers[pairs[1]]) / 2
        for rows in (X, *X.reshape(-1, 6, d)):
            check(rows, centers)
            check(rows, centers.astype("f4"))


@pytest.mark.parametrize("d", [64, 5000])
def test_products_at_the_limit_of_int32(d):
    signs = default_rng(0).choice([-1.0, 1.0], (20, d))
    X = np.r_[signs, -signs, np.eye(d)[:5] * np.sqrt(d), np.zeros((60, d))]
    check(X, X[:45])


@pytest.mark.parametrize("index", ["i4", "i8"])
@pytest.mark.parametrize("form", ["csr", "csc"])
@pytest.mark.parametrize("kind", ["uniform", "exact ties", "heavy tails", "offset", "beyond float32"])
def test_sparse(kind, form, index):
    rng = default_rng(0)
    for d, density in ((3, 0.5), (50, 0.4), (400, 0.02)):
        dense = KINDS[kind](rng, 400, d) * (rng.random((400, d)) < density)
        dense[:, 0] += 1e6 * (kind == "offset")
        X = sp.csr_array(dense).asformat(form)
        X.indices, X.indptr = X.indices.astype(index), X.indptr.astype(index)
        centers = np.r_[dense[:70], dense[70:140].reshape(7, 10, d).mean(1)]
        for k in (1, 9, 77):
            check(X, centers[-k:])
        check(X, centers[[0, 1, 0, 2, 1]])


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("d", [1024, 1001])
def test_a_few_sparse_rows_against_wide_centres(d, dtype):
    rng = default_rng(0)
    dense = (rng.normal(size=(40, d)) * (rng.random((40, d)) < 0.01)).astype(dtype)
    fit = cd.kmeans(dense[:8], 8, init=dense[:8])
    for rows in (dense, dense[8:], dense[8:9]):
        for centers in (fit.centers, np.r_[fit.centers, fit.centers], np.r_[fit.centers, fit.centers * 1e9]):
            check(sp.csr_array(rows), centers)
        weights = rng.random(len(rows))
        expected = reference.inertia(rows, fit.centers, weights)
        assert fit.inertia_of(sp.csr_array(rows), weights) == pytest.approx(expected, rel=1e-12)
        distances = np.sqrt(reference.squared_distances(rows, fit.centers))
        assert_allclose(fit.transform(sp.csr_array(rows)), distances, rtol=1e-7)


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize(("d", "k"), [(1, 1), (2, 9), (20, 16), (300, 35)])
def test_transform_is_accurate_far_from_the_origin(d, k, dtype):
    rng = default_rng(0)
    dense = (rng.normal(size=(203, d)) * (rng.random((203, d)) < 0.03)).astype(dtype)
    dense[:, 0] += 1e4 + rng.normal(size=203)
    for X in (dense, sp.csr_array(dense)):
        fit = cd.kmeans(X, k, init=dense[:k], max_iter=1)
        distances, expected = fit.transform(X), reference.squared_distances(dense, fit.centers)
        assert distances.dtype == dtype
        assert_allclose(distances, np.sqrt(expected), rtol=1e-7 if dtype == "f4" else 1e-12)
        assert fit.inertia_of(X) == pytest.approx(expected.min(1).sum(), rel=1e-12)
