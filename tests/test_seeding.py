import numpy as np
import pytest
import reference
import scipy.sparse as sp
from numpy.random import default_rng
from numpy.testing import assert_array_equal
from samples import assert_exact, blobs

import centroidal as cd


@pytest.mark.usefixtures("isa")
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(("d", "k"), [(2, 20), (12, 20), (12, 150)])
def test_greedy_seeds_are_as_good_as_the_reference(d, k, weighted):
    rng = default_rng(0)
    X = blobs(rng, 900, d, k, 30)
    weights = rng.exponential(size=900) ** 2 if weighted else None
    theirs = [
        reference.lloyd(X, reference.greedy_seeds(X, k, rng, weights), 1, weights)[2][0] for _ in range(8)
    ]
    options = {"refine": False, "max_iter": 1, "sample_weight": weights}
    ours = [cd.kmeans(X, k, random_state=seed, **options).inertia for seed in range(40)]
    assert np.mean(ours) < 1.1 * np.mean(theirs)


@pytest.mark.usefixtures("isa")
@pytest.mark.parametrize("init", ["k-means++", "random"])
@pytest.mark.parametrize("d", [2, 40])
def test_starts_are_distinct_rows_that_have_weight(d, init):
    X = np.repeat(default_rng(0).normal(size=(30, d)) * (default_rng(1).random((30, d)) < 2 / d), 2, axis=0)
    X[:, 0] += np.repeat(np.arange(30), 2)
    weights = (np.arange(60) < 24).astype(float)
    for held in (X, sp.csr_array(X)):
        fit = cd.kmeans(
            held, 12, init=init, n_init=1, refine=False, max_iter=1, sample_weight=weights, random_state=0
        )
        assert_array_equal(fit.centers, np.unique(X[:24], axis=0))


def test_random_starts_follow_the_weights():
    options = {"init": "random", "n_init": 1, "refine": False, "sample_weight": [1, 1, 8]}
    fits = [cd.kmeans([[0], [1], [2.2]], 2, random_state=seed, **options) for seed in range(600)]
    needs_two_steps = np.array([fit.n_iter for fit in fits]) > 1
    assert 0.005 < needs_two_steps.mean() < 0.05  # the start (0, 1) has probability 2/90


@pytest.mark.parametrize("refine", [False, True])
@pytest.mark.parametrize(("n", "d"), [(500, 2), (500, 20), (120_000, 3), (30_000, 20)])
def test_restarts_keep_the_best_on_any_thread_count(n, d, refine):
    X = default_rng(0).random((n, d))
    options = {"refine": refine, "max_iter": 5, "random_state": 3}
    first, other = (cd.kmeans(X, 9, n_init=5, n_threads=threads, **options) for threads in (1, 3))
    assert first.restarts.tobytes() == other.restarts.tobytes()
    assert first.centers.tobytes() == other.centers.tobytes()
    assert first.inertia == first.restarts.min()
    assert first.history[-1] == first.distortion
    assert cd.kmeans(X, 9, n_init=1, **options).inertia == first.restarts[0]
    assert_exact(other, X)


@pytest.mark.parametrize("d", [2, 9])
def test_clusters_are_numbered_in_order_even_with_ties(d):
    for seed in range(30):
        X = default_rng(seed).integers(0, 4, (60, d))
        fit = cd.kmeans(X, 11, refine=False, random_state=seed)
        assert fit.centers.tolist() == sorted(fit.centers.tolist())
        assert_exact(fit, X)


@pytest.mark.parametrize("source", [int, default_rng, np.random.RandomState])
def test_every_kind_of_random_state(source):
    X = default_rng(0).random((300, 5))
    first, again, other = (cd.kmeans(X, 20, refine=False, random_state=source(seed)) for seed in (1, 1, 2))
    assert first.inertia == again.inertia != other.inertia
