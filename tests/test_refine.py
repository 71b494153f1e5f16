import itertools

import numpy as np
import pytest
import reference
import scipy.sparse as sp
from numpy.random import default_rng
from numpy.testing import assert_allclose, assert_array_equal
from samples import KINDS, assert_exact, blobs

import centroidal as cd


@pytest.mark.usefixtures("isa")
@pytest.mark.parametrize(("n", "d", "k"), [(600, 2, 12), (500, 30, 20), (12_000, 8, 9)])
@pytest.mark.parametrize("kind", KINDS)
def test_the_result_is_a_lloyd_solution_on_all_rows(kind, n, d, k):
    X = KINDS[kind](default_rng(0), n, d)
    fit = cd.kmeans(X, k, tol=0, random_state=0)
    assert fit.converged
    assert_exact(fit, X)
    assert_array_equal(reference.assign(X, reference.update(X, fit.labels, fit.centers)), fit.labels)


@pytest.mark.parametrize(("n", "d", "k"), [(400, 2, 15), (3000, 10, 30), (20_000, 3, 12), (1500, 100, 40)])
@pytest.mark.parametrize("kind", ["uniform", "blobs", "heavy tails", "fine structure"])
def test_the_default_beats_ten_restarts(kind, n, d, k):
    X = KINDS[kind](default_rng(1), n, d)
    refined = [cd.kmeans(X, k, random_state=seed).inertia for seed in range(4)]
    restarted = [cd.kmeans(X, k, n_init=10, refine=False, random_state=seed).inertia for seed in range(4)]
    # A sample cannot tell apart the near-equal lattices that tile a uniform cube.
    assert np.mean(refined) <= (1.005 if (kind, d) == ("uniform", 3) else 1.002) * np.mean(restarted)


@pytest.mark.parametrize("k", [5, 12])
def test_the_luck_of_the_sample_does_not_decide_which_equal_clusters_merge(k):
    X = blobs(default_rng(0), 30_000, 40, 30, 5.0).astype("f4")
    refined = [cd.kmeans(X, k, random_state=seed).inertia for seed in range(8)]
    restarted = [cd.kmeans(X, k, n_init=10, refine=False, random_state=seed).inertia for seed in range(4)]
    assert np.mean(refined) <= np.mean(restarted)


def test_every_cluster_of_a_grid_is_found():
    truth = np.array(list(itertools.product(range(8), repeat=2)), float)
    X = np.repeat(truth, 60, axis=0) + default_rng(0).normal(scale=0.17, size=(64 * 60, 2))
    for seed in range(10):
        assert len(set(reference.assign(cd.kmeans(X, 64, random_state=seed).centers, truth))) == 64


@pytest.mark.parametrize("d", [2, 12])
def test_sampling_keeps_small_distant_clusters(d):
    X = blobs(default_rng(0), 150_000, d, 3)
    X[[7, 8, 9]] += 2000
    X[70_000] -= 3000
    for seed in range(5):
        assert sorted(cd.kmeans(X, 5, random_state=seed).sizes)[:2] == [1, 3]


def test_given_centres_are_refined_on_request():
    X, start = np.array([[0.0, 0], [0, 1], [9, 0], [9, 1]]), [[4.5, 0], [4.5, 1]]
    assert cd.kmeans(X, 2, init=start).inertia == 81
    assert cd.kmeans(X, 2, init=start, refine=True, random_state=0).inertia == 1


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_sparse_rows_are_refined(metric):
    X = sp.random(1500, 600, 0.02, "csr", random_state=0)
    fit = cd.kmeans(X, 12, metric=metric, random_state=0)
    assert fit.inertia < cd.kmeans(X, 12, metric=metric, n_init=10, refine=False, random_state=0).inertia
    assert_exact(fit, reference.unit_rows(X.toarray()) if metric == "cosine" else X.toarray())


def best_split(x, weights, k):
    """The least inertia over all ways to cut the sorted values into k runs."""
    order = np.argsort(x)
    x, weights = x[order], weights[order]
    least = np.r_[0, np.full(len(x), np.inf)]
    runs = {
        (a, b): weights[a:b] @ (x[a:b] - np.average(x[a:b] - x[a], weights=weights[a:b]) - x[a]) ** 2
        for a, b in itertools.combinations(range(len(x) + 1), 2)
    }
    for _ in range(k):
        least = np.r_[0, [min(least[a] + runs[a, b] for a in range(b)) for b in range(1, len(x) + 1)]]
    return least[-1]


@pytest.mark.parametrize("k", [2, 7, 25])
@pytest.mark.parametrize("kind", ["uniform", "heavy tails", "fine structure", "huge rows", "offset", "tiny"])
def test_one_column_gets_the_true_optimum(kind, k):
    rng = default_rng(k)
    x = KINDS[kind](rng, 90, 1)[rng.integers(90, size=130), 0]
    for weights in (np.ones(130), rng.exponential(size=130)):
        assert_allclose(cd.kmeans(x, k, sample_weight=weights).inertia, best_split(x, weights, k), rtol=1e-7)


def test_a_sample_of_sparse_rows_may_be_denser_than_they_are():
    # One entry in twelve is where rows switch between being read as entries and as dense tiles.
    X = 1.0 * (default_rng(0).random((12_000, 48)) < 0.083)
    for seed in range(8):
        assert_exact(cd.kmeans(sp.csr_array(X), 16, max_iter=2, random_state=seed), X)
