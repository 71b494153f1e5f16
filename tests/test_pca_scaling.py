import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal

from centroidal._input import open_rows
from centroidal._scaling import column_moments, column_scaling

CONTAINERS = [
    np.asarray,
    np.asfortranarray,
    pd.DataFrame,
    sp.csr_array,
    lambda X: X[::-1, ::-1].copy()[::-1, ::-1],
]


@pytest.mark.parametrize("container", CONTAINERS)
@pytest.mark.parametrize("shape", [(2, 1), (700, 3), (301, 17), (40, 530)])
@pytest.mark.parametrize("dtype", ["f4", "f8", "i2"])
def test_scaling_counts_weights_as_repeats(isa, container, shape, dtype):
    rng = np.random.default_rng(0)
    X = (rng.normal(50, 20, shape) * (rng.random(shape) < 0.7)).astype(dtype)
    weights = rng.integers(0, 4, len(X)) + (np.arange(len(X)) < 2)
    repeated = np.repeat(X, weights, axis=0).astype(float)
    mean, scale = column_scaling(open_rows(container(X), weights), 2)
    assert_allclose(mean, repeated.mean(0), rtol=1e-13)
    assert_allclose(scale, np.where(np.ptp(repeated, axis=0), repeated.std(0, ddof=1), 1), rtol=1e-12)


@pytest.mark.parametrize("container", [np.asarray, sp.csr_array])
def test_merged_moments_far_from_the_origin(container):
    X = np.random.default_rng(0).normal(size=(3000, 3)) * [1, 1e-3, 0] + [1.7e12, 1e9, 0.1]
    first, second = (column_moments(open_rows(container(part)), 1) for part in (X[:7], X[7:]))
    assert_allclose((first + second).scale, [*(X - X[0]).std(0, ddof=1)[:2], 1], rtol=1e-12)
    assert (first + second).mean[2] == 0.1


def test_weights_that_sum_to_one_are_relative():
    X = np.random.default_rng(0).normal(size=(50, 2))
    assert_allclose(column_scaling(open_rows(X, np.full(50, 0.02)), 1)[1], X.std(0, ddof=1))


def test_scaling_has_the_same_bits_on_any_threads():
    rows = open_rows(np.random.default_rng(0).normal(size=(50_000, 5)))
    assert_array_equal(column_scaling(rows, 1), column_scaling(rows, 5))


@pytest.mark.parametrize("container", [np.asarray, sp.csr_array])
@pytest.mark.parametrize("value", [np.nan, np.inf, 1e145])
def test_scaling_refuses_bad_values(container, value):
    X = np.ones((300, 4))
    X[211, 2] = value
    with pytest.raises(ValueError, match="column 2, row 211"):
        column_scaling(open_rows(container(X)), 2)
