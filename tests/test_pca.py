"""The public call and its result."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from reference_pca import assert_agrees, reference_pca

import centroidal as cd


def correlated(n, d, seed=0):
    rng = np.random.default_rng(seed)
    return rng.normal(size=(n, d)) * np.linspace(9, 3, d) + 4 * rng.normal(size=(n, 1))


def strided(X):
    wider = np.full((2 * len(X), 2 * X.shape[1]), 99, X.dtype)
    wider[::-2, ::2] = X
    return wider[::-2, ::2]


def between_nans(X):
    """Contiguous rows with poison in the gaps, where whole vectors are read."""
    wider = np.full((len(X), X.shape[1] + 3), np.nan if X.dtype.kind == "f" else 99, X.dtype)
    wider[:, :-3] = X
    return wider[:, :-3]


LAYOUTS = {
    "C": np.ascontiguousarray,
    "Fortran": np.asfortranarray,
    "strided": strided,
    "sliced": between_nans,
    "sliced Fortran": lambda X: between_nans(X.T).T,
    "swapped": lambda X: X.astype(X.dtype.newbyteorder()),
    "polars": lambda X: pl.DataFrame(X, orient="row"),
    "csc": sp.csc_array,
}


def assert_projects(model, X, held):
    """What the methods give for the rows `X`, passed as `held`, follows from the model's fields."""
    single = X.dtype == np.float32
    X = X.astype(float)
    scores = (X - model.mean) / model.scale @ model.components.T
    rebuilt = scores @ model.components * model.scale
    whitening = 1 if model.whitening is None else model.whitening
    found, tolerance = model.transform(held), 2e-5 if single else 1e-11
    assert found.dtype == (np.float32 if single else np.float64)
    assert_allclose(found, scores * whitening, 0, tolerance * abs(scores * whitening).max())
    assert_allclose(model.inverse_transform(found), rebuilt + model.mean, 0, tolerance * abs(X).max())
    errors = ((X - model.mean - rebuilt) ** 2).sum(axis=1)
    assert_allclose(model.reconstruction_error(held), errors, 1e-9, 1e-24 * ((X - model.mean) ** 2).sum())


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("dtype", ["f4", "f8", "i1"])
@pytest.mark.parametrize("shape", [(1, 1), (9, 2), (771, 7), (1201, 49), (35, 301)])
def test_every_layout_and_type(isa, layout, dtype, shape):
    X = correlated(*shape).astype(dtype)
    held = LAYOUTS[layout](X)
    model = cd.pca(held, min(*shape, 17))
    assert_agrees(model, X)
    assert_projects(model, X, held)


@given(
    n=st.integers(2, 900),
    d=st.integers(1, 110),
    share=st.floats(0, 1),
    dtype=st.sampled_from(["f2", "f4", "f8", "u2", "i8"]),
    layout=st.sampled_from(["C", "Fortran", "strided", "sliced"]),
    offset=st.sampled_from([60, 1000]),
    scale=st.booleans(),
    weighted=st.booleans(),
    threads=st.integers(1, 5),
)
def test_any_shape_agrees_with_the_reference(n, d, share, dtype, layout, offset, scale, weighted, threads):
    X = (correlated(n, d, n) + offset).astype(dtype)
    counts = np.random.default_rng(d).integers(1, 4, n) if weighted else None
    held = LAYOUTS[layout](X)
    r = max(1, round(share * min(n, d)))
    model = cd.pca(held, r, scale=scale, sample_weight=counts, n_threads=threads)
    assert_agrees(model, X, scale, counts)
    assert_projects(model, X, held)


@given(seed=st.integers(0, 1000), shape=st.sampled_from([(300, 2), (90, 40), (30, 70)]))
def test_signs_survive_row_order_and_tied_loadings(seed, shape):
    X = correlated(*shape, seed)
    X = np.c_[X, -X]
    shuffled = np.random.default_rng(seed).permutation(X)
    assert_allclose(cd.pca(shuffled, 2, scale=True).components, cd.pca(X, 2, scale=True).components, 0, 1e-9)


@pytest.mark.parametrize("container", [np.asarray, sp.csr_array])
@pytest.mark.parametrize(("dtype", "offset"), [("f4", 0), ("f4", 1e5), ("f8", 0), ("f8", 1e6)])
def test_whitened_projection_near_and_far(isa, container, dtype, offset):
    X = correlated(600, 290) * (np.random.default_rng(0).random((600, 290)) < 0.05)
    X[:, 3] += offset * (1 if dtype == "f4" else 1e-3)
    X = X.astype(dtype)
    model = cd.pca(container(X), 11, whiten=True, scale=True)
    assert_projects(model, X, container(X))


def test_scores_far_from_the_origin_keep_their_digits():
    X = correlated(500, 20) + 1.7e12
    model = cd.pca(X, 5)
    assert_allclose(model.transform(X), (X - model.mean) @ model.components.T, 0, 1e-12)


def test_a_tiny_reconstruction_error_is_not_lost():
    rng = np.random.default_rng(0)
    X = np.zeros((200, 50))
    X[:, :2], X[:, 2] = rng.normal(size=(200, 2)), 1e-9 * rng.normal(size=200)
    for held in (X, sp.csr_array(X)):
        model = cd.pca(held, 2)
        assert_allclose(model.reconstruction_error(held).sum() / 199, reference_pca(X).variances[2], 1e-5)


def test_float32_rows_that_overflow_float32_products():
    model = cd.pca(correlated(300, 40).astype("f4"), 5, scale=True, whiten=True)
    model.scale *= 1e-6
    model.whitening *= 1e-36
    X = (correlated(300, 40) * 1e36).astype("f4")
    expected = (X - model.mean) / model.scale @ model.components.T * model.whitening
    assert_allclose(model.transform(X), expected, 0, 1e-4 * abs(expected).max())


@pytest.mark.parametrize("late", [0.5, 1e6, np.nan])
def test_whole_numbers_that_stop_being_small_and_whole(isa, late):
    X = np.rint(correlated(3000, 40))
    X[2900, 39] = late
    if np.isnan(late):
        with pytest.raises(ValueError, match="column 39, row 2900"):
            cd.pca(X, 5)
    else:
        assert_agrees(cd.pca(X, 5), X)


def test_whole_numbers_at_the_limit_of_int16_products(isa):
    X = np.random.default_rng(0).choice([0.0, 1672, 1673], (3000, 40), p=[0.02, 0.49, 0.49])
    X[(2 * np.arange(9) + 1) * 3000 // 18] = 0  # the rows that the shift is taken from
    assert_agrees(cd.pca(X, 5), X)
    assert_agrees(cd.pca(X * 1.5 // 1, 5), X * 1.5 // 1)


def test_a_misleading_shift_is_replaced():
    X = correlated(180_000, 2)
    X[(2 * np.arange(9) + 1) * len(X) // 18] = 1e6
    assert_agrees(cd.pca(X), X)


@pytest.mark.parametrize("copies", [1, 20])
@pytest.mark.parametrize("difference", [1e-1, 1e-2, 1e-3, 1e-4])
def test_float32_rounding_that_does_not_average_out(copies, difference):
    rng = np.random.default_rng(0)
    first = rng.choice([0.1, 0.7], (5000, 20 // copies))
    second = first + difference * rng.choice([-1, 1], first.shape)
    X = np.repeat(np.c_[first, second], copies, axis=1).astype("f4")
    assert_agrees(cd.pca(X, 40 // copies), X)


@pytest.mark.parametrize("difference", [3e-3, 1e-2])
def test_float32_columns_that_are_nearly_twins(difference):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(700, 1)) + difference * rng.choice([-1, 1], (700, 2))[:, np.arange(500) % 2]
    X = (X + 1e-7 * rng.normal(size=X.shape)).astype("f4")
    assert_agrees(cd.pca(X, 2), X)


def test_fields():
    X = correlated(80, 6)
    model, expected = cd.pca(X, 2, scale=True), reference_pca(X, True)
    assert (model.n_components, model.n_samples, model.feature_names) == (2, 80, None)
    assert_allclose(model.explained_variance_ratio, expected.variances[:2] / 6)
    assert_allclose(model.singular_values**2, expected.variances[:2] * 79)
    assert_allclose(model.noise_variance, expected.variances[2:].mean())
    assert_allclose(model.loadings, np.corrcoef(X.T, model.transform(X).T)[:6, 6:])
    assert_array_equal(pickle.loads(pickle.dumps(model)).transform(X), model.transform(X))


def test_one_row():
    model = cd.pca([[3.0, 4, 5]], whiten=True, scale=True)
    assert_array_equal(model.explained_variance, [0])
    assert_allclose(np.linalg.norm(model.components), 1)
    assert_array_equal(model.inverse_transform(model.transform([[1, 1, 1]])), [[3, 4, 5]])


def test_relative_weights_and_rows_without_weight():
    X = correlated(50, 4)
    weights = np.r_[np.random.default_rng(0).random(49), 0]
    X[-1] = 1e30
    model = cd.pca(X, sample_weight=weights / weights.sum())
    expected = np.linalg.eigvalsh(np.cov(X[:-1].T, aweights=weights[:-1]))[::-1]
    assert_allclose(model.explained_variance, expected)


def test_columns_are_matched_by_name():
    frame = pd.DataFrame(correlated(30, 3), columns=["a", "b", "c"])
    model = cd.pca(frame, 2)
    assert model.feature_names == ("a", "b", "c")
    assert_allclose(model.transform(frame[["c", "a", "b"]]), model.transform(frame.to_numpy()))


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"n_components": 4}, ValueError, "at most 3 components"),
        ({"n_components": 0}, ValueError, "at least 1"),
        ({"n_components": 2.0}, ValueError, "count or a fraction"),
        ({"n_components": np.nan}, ValueError, "count or a fraction"),
        ({"n_components": True}, TypeError, "n_components"),
        ({"solver": "arpack"}, ValueError, "solver"),
        ({"whiten": "yes"}, TypeError, "whiten"),
        ({"random_state": "x"}, TypeError, "random_state"),
        ({"sample_weight": [1, -1, 1, 1, 1]}, ValueError, "sample_weight"),
    ],
)
def test_bad_options(options, error, message):
    with pytest.raises(error, match=message):
        cd.pca(correlated(5, 3), **options)


@pytest.mark.parametrize("shape", [(50, 3), (3, 50)])
def test_variation_too_small_to_square_is_refused(shape):
    with pytest.raises(ValueError, match="underflow"):
        cd.pca(correlated(*shape) * 1e-200)


@pytest.mark.parametrize("unit", [1e-120, 1e120])
@pytest.mark.parametrize("shape", [(200, 30), (30, 200)])
def test_extreme_units(unit, shape):
    X = correlated(*shape) * unit
    assert_agrees(cd.pca(X, 5), X)


@pytest.mark.parametrize("container", [np.asarray, np.asfortranarray, sp.csr_array])
@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("method", ["transform", "inverse_transform", "reconstruction_error"])
def test_methods_refuse_bad_rows(container, dtype, method):
    X = (correlated(400, 30) * np.eye(30)[np.arange(400) % 30]).astype(dtype)
    call = getattr(cd.pca(X), method)
    X[333, 29] = np.inf
    with pytest.raises(ValueError, match="infinity in column 29, row 333"):
        call(container(X))
    with pytest.raises(ValueError, match="29 columns, but 30"):
        call(container(X[:, 1:]))


@pytest.mark.parametrize("gaps", [False, True])
def test_sparse_scores_keep_their_digits_beside_an_offset_column(gaps):
    X = np.random.default_rng(0).normal(size=(60, 200)) * (np.random.default_rng(1).random((60, 200)) < 0.05)
    X[:, 7] = 1e12 + np.random.default_rng(2).normal(size=60)
    model = cd.pca(X, 3)
    X[0, 7] *= not gaps
    assert_allclose(model.transform(sp.csr_array(X))[1:], model.transform(X)[1:], atol=1e-12)


@pytest.mark.parametrize("seed", range(40))
def test_directions_beyond_the_rank_of_repeated_rows_whiten_to_zero(seed):
    rng = np.random.default_rng(seed)
    d = rng.integers(8, 120)
    rank = rng.integers(2, d)
    X = np.tile(rng.normal(size=(rank + 1, d)), (400 // rank + 2, 1))
    scores = cd.pca(X, whiten=True).transform(X)
    assert not scores[:, rank:].any()
    assert_allclose(scores[:, :rank].std(axis=0, ddof=1), 1)
