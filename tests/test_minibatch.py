import numpy as np
import pandas as pd
import pytest
import sklearn.cluster
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.datasets import load_digits, make_blobs

import centroidal as cd
from centroidal._input import open_rows
from centroidal._kmeans.batches import batches

X = make_blobs(6000, 5, centers=8, random_state=0)[0]


def documents(n, words):
    random = np.random.default_rng(0)
    columns = (random.zipf(1.4, (n, 12)) + 37 * random.integers(10, size=(n, 1))) % words
    return sparse.csr_array((np.ones(12 * n), (np.repeat(np.arange(n), 12), columns.ravel())), (n, words))


@pytest.mark.parametrize("d", [1, 4, 5, 33])
@pytest.mark.parametrize("holder", [np.asarray, np.asfortranarray, sparse.csr_array, pd.DataFrame])
def test_partial_fit_keeps_each_centre_at_the_mean_of_its_rows(isa, d, holder):
    random = np.random.default_rng(d)
    data, weights = random.normal(size=(1500, d)), random.integers(0, 4, 1500)
    data *= random.random(data.shape) < (0.05 if d > 8 else 1)
    centers = random.normal(size=(4, d)) / d
    model = cd.MiniBatchKMeans(4, init=centers.copy(), reassignment_ratio=0)
    sums, totals = np.zeros((4, d)), np.zeros(4)
    for part in np.split(np.arange(1500), [20, 23, 700]):
        labels = ((data[part, None] - centers) ** 2).sum(axis=2).argmin(axis=1)
        np.add.at(sums, labels, data[part] * weights[part, None])
        np.add.at(totals, labels, weights[part])
        centers[totals > 0] = sums[totals > 0] / totals[totals > 0, None]
        model.partial_fit(holder(data[part]), sample_weight=weights[part])
        assert_allclose(model.cluster_centers_, centers, atol=1e-12)
    assert model.n_steps_ == 4


def test_cosine_partial_fit_points_at_the_sum_of_the_directions():
    model = cd.MiniBatchKMeans(1, init=X[:1], metric="cosine")
    for part in np.split(X, 3):
        model.partial_fit(part)
    total = (X / np.linalg.norm(X, axis=1, keepdims=True)).sum(axis=0)
    assert_allclose(model.cluster_centers_[0], total / np.linalg.norm(total))


@pytest.mark.parametrize(
    ("data", "k"),
    [(X, 8), (X, 60), (load_digits().data, 10), (documents(5000, 4000), 10), (documents(20_000, 400), 10)],
    ids=["blobs", "many centres", "digits", "wide sparse", "tall sparse"],
)
def test_inertia_is_no_higher_than_scikit_learns(data, k):
    def mean_inertia(Estimator):
        return np.mean([Estimator(k, random_state=seed).fit(rows).inertia_ for seed in range(3)])

    rows = sparse.csr_matrix(data.toarray()) if sparse.issparse(data) else data
    assert mean_inertia(cd.MiniBatchKMeans) <= mean_inertia(sklearn.cluster.MiniBatchKMeans)


@pytest.mark.parametrize("options", [{}, {"scale": True}, {"metric": "cosine"}])
@pytest.mark.parametrize("holder", [np.float32, sparse.csr_array, pd.DataFrame])
@pytest.mark.parametrize("n", [500, 6000])
def test_labels_and_inertia_belong_to_the_centres_and_come_near_a_full_fit(options, holder, n):
    data = holder(X[:n] * [1, 2, 3, 4, 5])
    model = cd.MiniBatchKMeans(8, random_state=0, **options).fit(data)
    assert_array_equal(model.labels_, model.predict(data))
    assert model.inertia_ == pytest.approx(-model.score(data))
    assert model.inertia_ < 1.02 * cd.kmeans(data, 8, random_state=0, **options).inertia
    assert (
        -model.partial_fit(data[:20]).score(data)
        < 1.02 * cd.kmeans(data, 8, random_state=0, **options).inertia
    )


def test_a_fit_that_labels_every_row_ends_at_their_exact_means():
    data, truth = make_blobs(40_000, 20, centers=3, random_state=0)
    model = cd.MiniBatchKMeans(3, random_state=0).fit(data)
    assert_allclose(
        model.cluster_centers_[model.labels_], np.array([data[truth == j].mean(0) for j in range(3)])[truth]
    )


def test_one_seed_gives_the_same_bits_on_any_number_of_threads():
    one, three = (cd.MiniBatchKMeans(40, random_state=0, n_threads=t).fit(np.tile(X, 12)) for t in (1, 3))
    assert_array_equal(one.cluster_centers_, three.cluster_centers_)


def test_batches_follow_the_weights_and_a_pass_repeats_no_row():
    numbers, random = np.arange(1000.0), np.random.default_rng(0)
    drawn = batches(open_rows(numbers), 100, random)
    assert_array_equal(np.sort(np.concatenate([next(drawn).source[:, 0] for _ in range(10)])), numbers)
    drawn = batches(open_rows(numbers, (numbers + 1) % 4), 100, random)
    kinds = np.concatenate([(next(drawn).source[:, 0] + 1) % 4 for _ in range(100)]).astype(int)
    assert np.bincount(kinds)[0] == 0
    assert_allclose(np.bincount(kinds)[1:] / len(kinds), [1 / 6, 2 / 6, 3 / 6], atol=0.01)


def test_a_useless_centre_is_moved():
    model = cd.MiniBatchKMeans(8, init=np.vstack([X[:7], np.full(5, -1000.0)]), random_state=0)
    assert model.fit(X).result_.sizes[7] > 100
    assert model.set_params(reassignment_ratio=0).fit(X).result_.sizes[7] == 0


def test_a_small_distant_cluster_keeps_its_centre():
    data = np.vstack([X, np.full((3, 5), 1000.0)])
    model = cd.MiniBatchKMeans(9, batch_size=200, init_size=len(data), random_state=0).fit(data)
    assert_allclose(model.cluster_centers_[model.labels_[-1]], 1000)


@pytest.mark.parametrize("compute_labels", [True, False])
@pytest.mark.parametrize("rows", [[4321], range(1234, 6000)])
def test_a_missing_value_is_found_and_placed(compute_labels, rows):
    data = X.copy()
    data[rows, 2] = np.nan
    model = cd.MiniBatchKMeans(3, batch_size=10, compute_labels=compute_labels, random_state=0)
    with pytest.raises(ValueError, match=f"column 2, row {rows[0]}"):
        model.fit(data)


def test_without_labels_the_inertia_is_a_fair_estimate():
    model = cd.MiniBatchKMeans(8, random_state=0).fit(X).set_params(compute_labels=False).fit(X)
    assert not hasattr(model, "labels_")
    assert model.inertia_ == pytest.approx(-model.score(X), rel=0.1)
    assert_array_equal(model.fit_predict(X), model.predict(X))


@pytest.mark.parametrize("n", [40, 6000])
def test_fewer_distinct_rows_than_clusters(n):
    model = cd.MiniBatchKMeans(5, random_state=0).fit(np.arange(n)[:, None] % 2 * [3.0, 4.0])
    assert model.inertia_ == pytest.approx(0, abs=1e-20)
    assert abs(model.cluster_centers_).max() < 4.001


@pytest.mark.parametrize("batch_size", [100, 10_000])
def test_max_iter_bounds_the_passes(batch_size):
    for max_iter in (1, 2):
        model = cd.MiniBatchKMeans(50, batch_size=batch_size, max_iter=max_iter, max_no_improvement=None)
        assert model.fit(X).n_iter_ == max_iter


def test_heavy_tails_do_not_prolong_a_fit():
    data = np.random.default_rng(0).standard_t(1.5, (20_000, 4))
    fits = (cd.MiniBatchKMeans(5, batch_size=200, random_state=seed).fit(data) for seed in range(40))
    assert max(fit.n_steps_ for fit in fits) == 100  # one pass


def test_a_refused_batch_changes_nothing_and_old_centres_are_not_overwritten():
    model = cd.MiniBatchKMeans(3, random_state=0).partial_fit(X)
    held, before = model.cluster_centers_, model.cluster_centers_.copy()
    with pytest.raises(ValueError, match="NaN"):
        model.partial_fit(X * np.nan)
    assert model.cluster_centers_ is held
    model.partial_fit(X + 1)
    assert_array_equal(held, before)
