import numpy as np
import pytest
import reference
import scipy.sparse as sp
from numpy.random import default_rng
from numpy.testing import assert_allclose, assert_array_equal
from samples import layouts

import centroidal as cd

pytestmark = pytest.mark.usefixtures("isa")


@pytest.mark.parametrize("dtype", ["f4", "f8", "u1", "i8"])
@pytest.mark.parametrize(
    ("n", "d", "k"), [(1, 1, 1), (40, 5, 40), (513, 4, 7), (1025, 17, 200), (30_000, 3, 2)]
)
def test_weighted_means(n, d, k, dtype):
    rng = default_rng(n)
    X = (rng.random((n, d)) * 200).astype(dtype)
    labels = rng.permutation(n) % k
    for weights in (None, rng.random(n) + 0.1):
        expected = reference.update(X, labels, np.zeros((k, d)), weights)
        for held in (*layouts(X), sp.csr_array(X)):
            centers = cd.update(held, labels, k, sample_weight=weights)
            assert centers.dtype == expected.dtype
            assert_allclose(centers, expected, rtol=2e-7 if dtype == "f4" else 1e-13)


def test_thin_sparse_rows():
    X = sp.random(500, 300, 0.02, "csr", random_state=0)
    labels = np.arange(500) % 7
    assert_allclose(
        cd.update(X, labels, 9), reference.update(X.toarray(), labels, np.zeros((9, 300))), rtol=1e-13
    )


def test_float32_rows_are_summed_in_float64():
    X = np.full((3_000_000, 1), 0.1, "f4")
    assert cd.update(X, np.zeros(len(X), int), 1) == np.float32(0.1)


def test_empty_clusters_take_the_farthest_distinct_rows_that_have_weight():
    X = np.array([[0.0], [1], [2], [20], [20], [-8], [900]])
    centers = cd.update(X, [1] * 7, 4, sample_weight=[1, 1, 1, 1, 1, 2, 0])
    assert_allclose(centers[:, 0], [20, 27 / 7, -8, 0])


def test_empty_clusters_take_random_rows():
    X = default_rng(0).normal(size=(20, 2))
    picks = [cd.update(X, [0] * 20, 3, empty="random", random_state=seed)[1:] for seed in range(200)]
    rows = np.array([reference.assign(pick, X) for pick in picks])
    assert_array_equal(X[rows], picks)
    assert (rows[:, 0] != rows[:, 1]).all()
    assert np.bincount(rows.ravel(), minlength=20).min() >= 5


def test_empty_clusters_are_dropped():
    assert cd.update([[1], [3], [8], [9]], [0, 0, 3, 3], 4, empty="drop").tolist() == [[2], [8.5]]


def test_empty_clusters_with_no_row_to_spare():
    with pytest.warns(UserWarning, match="distinct"):
        assert cd.update([[1], [1], [5]], [1, 1, 2], 3).tolist() == [[1], [1], [5]]


@pytest.mark.parametrize(
    "labels", [[0, 1], [0, 1, 2], [0, -1, 1], [0, 0.5, 1], [0, np.nan, 1], [0, 1, 2**32]]
)
def test_bad_labels(labels):
    with pytest.raises(ValueError, match="labels"):
        cd.update(np.eye(3), labels, 2)
