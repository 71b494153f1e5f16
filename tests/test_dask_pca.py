import numpy as np
import pytest
from chunkings import CHUNKINGS, assert_same_model, blobs, uneven
from dask.callbacks import Callback
from numpy.testing import assert_allclose
from scipy import sparse

import centroidal as cd
from centroidal._dask import ChunkedSource


def true_variances(X):
    X = X.astype(np.float64)
    return np.linalg.svd(X - X.mean(0), compute_uv=False) ** 2 / (len(X) - 1)


def graded(n, d, least, seed=0):
    rng = np.random.default_rng(seed)
    return rng.normal(size=(n, d)) * np.geomspace(1, least, d) @ np.linalg.qr(rng.normal(size=(d, d)))[0]


@pytest.fixture
def passes(monkeypatch):
    """The names of the operations that were run over the chunks."""
    made = []
    for name in ("survey", "scatter", "factor", "times_scatter"):
        run = getattr(ChunkedSource, name)
        monkeypatch.setattr(ChunkedSource, name, lambda *a, name=name, run=run: made.append(name) or run(*a))
    return made


@pytest.mark.parametrize("solver", ["auto", "svd"])
@pytest.mark.parametrize("cut", CHUNKINGS.values(), ids=CHUNKINGS)
def test_any_chunks_give_the_model_in_memory(cut, solver, passes):
    X = blobs(700, 8) + 1e6
    assert_same_model(cd.pca(cut(X), solver=solver), cd.pca(X))
    assert passes == ["scatter" if solver == "auto" else "factor"]


@pytest.mark.parametrize("solver", ["auto", "svd"])
@pytest.mark.parametrize("n_components", [3, 0.9])
def test_options(solver, n_components):
    X = blobs(900) * [1, 1e3, 1e-3, 1, 0, 5] + 0.1
    weights = np.random.default_rng(1).integers(4, size=len(X)) * (np.arange(len(X)) > 400)
    options = {"scale": True, "whiten": True, "sample_weight": weights, "solver": solver}
    found, expected = cd.pca(uneven(X), n_components, **options), cd.pca(X, n_components, **options)
    assert_same_model(found, expected)
    assert_allclose(found.transform(X), expected.transform(X), atol=1e-7)


@pytest.mark.parametrize(("dtype", "rtol"), [("f4", 1e-4), ("u1", 1e-8), (">i2", 1e-8)])
def test_types_and_sorted_rows(dtype, rtol):
    X = blobs(9000, 40, dtype=dtype) + (10_000 if dtype == "f4" else 0)
    X = X[np.argsort(X[:, 0])].astype(dtype)
    assert_allclose(cd.pca(uneven(X), 10).explained_variance, true_variances(X)[:10], rtol=rtol)


def test_variances_that_squaring_would_lose_take_the_safe_route(passes):
    X = graded(20_000, 20, 1e-7)
    assert_allclose(cd.pca(uneven(X)).explained_variance, true_variances(X), rtol=1e-8)
    assert passes == ["scatter", "factor"]


def test_many_columns_are_iterated_on_without_a_square_matrix(passes):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(150, 8)) @ rng.normal(size=(8, 4000)) + 0.01 * rng.normal(size=(150, 4000)) + 50
    assert_allclose(cd.pca(uneven(X), 4).explained_variance, true_variances(X)[:4], rtol=1e-8)
    assert set(passes) == {"survey", "times_scatter"}


@pytest.mark.parametrize("d", [40, 4000])
def test_all_components_of_fewer_rows_than_columns(d):
    X = blobs(12, d)
    model = cd.pca(uneven(X))
    assert_allclose(model.explained_variance, true_variances(X), rtol=1e-8, atol=1e-12)
    assert_allclose(model.components @ model.components.T, np.eye(12), atol=1e-10)


def test_sparse_chunks():
    X = sparse.random(600, 50, 0.05, random_state=0).toarray()
    chunks = uneven(X).map_blocks(sparse.csr_matrix)
    model = cd.pca(chunks, 5, scale=True)
    assert_same_model(model, cd.pca(X, 5, scale=True))
    assert_allclose(model.transform(chunks).compute(), model.transform(X), atol=1e-10)


@pytest.mark.parametrize("cut", CHUNKINGS.values(), ids=CHUNKINGS)
def test_methods_are_lazy_and_equal_those_in_memory(cut):
    X = blobs(500, dtype="f4")
    model, chunks, computed = cd.pca(X, 3, whiten=True), cut(X), []
    with Callback(start=computed.append):
        scores = model.transform(chunks)
        found = scores, model.inverse_transform(scores), model.reconstruction_error(chunks)
    assert not computed
    expected = model.transform(X), model.inverse_transform(model.transform(X)), model.reconstruction_error(X)
    for lazy, array in zip(found, expected, strict=True):
        assert (lazy.dtype, lazy.shape[1:]) == (array.dtype, array.shape[1:])
        assert_allclose(lazy.compute(), array, rtol=1e-6, atol=1e-6)


def test_scores_feed_kmeans():
    X = blobs(spread=10)
    model = cd.pca(uneven(X), 4)
    found, expected = (cd.kmeans(model.transform(A), 5, random_state=0) for A in (uneven(X), X))
    assert_allclose(found.centers, expected.centers, atol=1e-9)
