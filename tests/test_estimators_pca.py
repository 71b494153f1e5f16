import numpy as np
import pandas as pd
import pytest
import sklearn.decomposition
from numpy.testing import assert_allclose
from scipy import sparse, stats
from sklearn.datasets import load_wine

import centroidal as cd

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(200, 6)) @ RANDOM.normal(size=(6, 6)) + 5
ATTRIBUTES = (
    "components_ explained_variance_ explained_variance_ratio_ singular_values_ mean_ noise_variance_"
)


def assert_same_model(ours, theirs, rtol=1e-8):
    for name in [*ATTRIBUTES.split(), "n_components_", "n_samples_"]:
        assert_allclose(getattr(ours, name), getattr(theirs, name), rtol=rtol, atol=rtol / 10, err_msg=name)


@pytest.mark.parametrize("n_components", [None, 0, 2, 0.9, "mle"])
def test_everything_matches_scikit_learn(n_components):
    ours, theirs = cd.PCA(n_components).fit(X), sklearn.decomposition.PCA(n_components).fit(X)
    assert_same_model(ours, theirs)
    assert_allclose(ours.transform(X), theirs.transform(X), atol=1e-9)
    assert_allclose(ours.get_covariance(), theirs.get_covariance(), atol=1e-9)
    assert_allclose(ours.get_precision(), theirs.get_precision(), rtol=1e-7, atol=1e-9)
    assert_allclose(ours.score_samples(X), theirs.score_samples(X))


@pytest.mark.parametrize("rank", [1, 3, 7, 11])
def test_mle_finds_the_rank_in_any_unit(rank):
    random = np.random.default_rng(rank)
    data = 3 * random.normal(size=(500, rank)) @ random.normal(size=(rank, 20)) + random.normal(
        size=(500, 20)
    )
    assert sklearn.decomposition.PCA("mle").fit(data).n_components_ == rank
    assert [cd.PCA("mle").fit(data * unit).n_components_ for unit in (1, 1e-20, 1e20)] == [rank] * 3


@pytest.mark.parametrize("options", [{}, {"whiten": True}, {"scale": True}])
@pytest.mark.parametrize("holder", [np.asarray, sparse.csr_array, pd.DataFrame])
def test_likelihood_is_the_gaussian_of_the_covariance(options, holder):
    model = cd.PCA(3, **options).fit(holder(X))
    expected = stats.multivariate_normal(model.mean_, model.get_covariance()).logpdf(X)
    assert_allclose(model.score_samples(holder(X)), expected)
    assert_allclose(model.get_precision() @ model.get_covariance(), np.eye(6), atol=1e-9)
    assert_allclose(cd.PCA(**options).fit(holder(X)).get_covariance(), np.cov(X.T), atol=1e-9)


@pytest.mark.parametrize("scale", [False, True])
def test_likelihood_of_mostly_empty_rows(scale):
    rows = sparse.random(400, 30, 0.05, "csr", random_state=0) @ sparse.diags(np.arange(1.0, 31))
    model = cd.PCA(3, scale=scale).fit(rows)
    expected = stats.multivariate_normal(model.mean_, model.get_covariance()).logpdf(rows.toarray())
    assert_allclose(model.score_samples(rows), expected)


def test_scaled_likelihood_matches_columns_by_name():
    years = pd.DataFrame(X, columns=range(2020, 2026))
    model = cd.PCA(2, scale=True).fit(years)
    assert_allclose(model.score_samples(years.iloc[:, ::-1]), model.score_samples(years))


def test_rows_outside_a_flat_model_are_very_unlikely():
    model = cd.PCA().fit(X[:4])
    assert model.score(X[4:]) < -1e10 < model.score(X[:4])


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_edited_attributes_are_the_truth(dtype):
    data = X.astype(dtype)
    model = cd.PCA(3).fit(data)
    scores = model.transform(data)
    model.components_[0] *= -1
    assert_allclose(model.transform(data), scores * [-1, 1, 1], atol=1e-5)
    model.components_, model.mean_ = model.components_[1:], np.zeros(6)
    assert_allclose(model.transform(data), data @ model.components_.T, atol=1e-5)


def test_a_model_can_be_put_together_by_hand():
    model = cd.PCA()
    model.components_, model.mean_ = np.eye(6)[[4, 1]], np.ones(6)
    assert_allclose(model.transform(X), X[:, [4, 1]] - 1)


def test_whitening_can_be_switched_after_the_fit():
    model = cd.PCA(3).fit(X)
    assert_allclose(model.set_params(whiten=True).transform(X).std(axis=0, ddof=1), 1)
    assert_allclose(
        model.inverse_transform(model.transform(X)[0]), model.inverse_transform(model.transform(X))[0]
    )


def test_variances_beyond_float32_stay_finite():
    model = cd.PCA(2).fit((X * 1e25).astype(np.float32))
    assert_allclose(model.explained_variance_, cd.pca(X, 2).explained_variance * 1e50, rtol=1e-4)


def test_float32_attributes_do_not_cost_accuracy_far_from_the_origin():
    data = (X + 1e6).astype(np.float32)
    model = cd.PCA(2).fit(data)
    assert model.mean_.dtype == model.components_.dtype == np.float32
    assert_allclose(model.transform(data).mean(axis=0), 0, atol=1e-5)
    assert cd.PCA(2).fit(pd.DataFrame(data)).mean_.dtype == np.float32


@pytest.mark.parametrize("options", [{}, {"scale": True, "whiten": True}])
@pytest.mark.parametrize("n_components", [None, 4, 0.99, "mle"])
@pytest.mark.parametrize("holder", [np.asarray, sparse.csr_array])
def test_partial_fit_equals_one_fit(options, n_components, holder):
    data = load_wine().data + 1e5
    model = cd.PCA(n_components, **options)
    for part in np.split(np.arange(len(data)), [1, 2, 5, 90]):
        model.partial_fit(holder(data[part]))
    whole = cd.PCA(n_components, **options).fit(data)
    assert_same_model(model, whole, 1e-7)
    assert_allclose(model.transform(data), whole.transform(data), atol=1e-6)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("scale", [False, True])
def test_partial_fit_continues_a_full_fit_exactly(scale):
    model = cd.PCA(scale=scale).fit(X[:80])
    model.partial_fit(X[80:])
    assert_same_model(model, cd.PCA(scale=scale).fit(X))


def test_partial_fit_after_a_truncated_fit_warns_and_comes_close():
    model = cd.PCA(3).fit(X[:100])
    with pytest.warns(UserWarning, match="approximate"):
        model.partial_fit(X[100:])
    assert_allclose(model.explained_variance_ratio_, cd.PCA(3).fit(X).explained_variance_ratio_, rtol=0.05)


def test_a_refused_batch_changes_nothing_and_fit_starts_afresh():
    model = cd.PCA(2).partial_fit(X[:100])
    with pytest.raises(ValueError, match="NaN"):
        model.partial_fit(X * np.nan)
    assert_same_model(model.partial_fit(X[100:]), cd.PCA(2).fit(X))
    assert_same_model(model.fit(X[:50]), cd.PCA(2).fit(X[:50]))
