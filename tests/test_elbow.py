import pickle

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.random import default_rng
from numpy.testing import assert_allclose
from samples import assert_exact
from sklearn import metrics

import centroidal as cd


def separated(k, d=6, n=900):
    rng = default_rng(k)
    return 12 * rng.normal(size=(k, d))[np.arange(n) % k] + rng.normal(size=(n, d))


@pytest.mark.parametrize(
    "ks", [range(1, 8), range(7, 12), range(2, 30), [7], range(1, 20, 2), [12, 7, 6, 7, 8]]
)
def test_best_k_wherever_it_lies_in_the_range(ks):
    sweep = cd.elbow(separated(7), ks, random_state=0)
    assert sweep.best_k == 7
    assert sweep.ks.tolist() == sorted(set(ks))


@pytest.mark.parametrize("ks", [range(1, 12), range(2, 12)])
@pytest.mark.parametrize("d", [1, 2, 3, 5, 50])
@pytest.mark.parametrize("noise", ["normal", "uniform"])
def test_noise_has_one_cluster(noise, d, ks):
    sweep = cd.elbow(getattr(default_rng(0), noise)(size=(1500, d)), ks, random_state=0)
    assert sweep.best_k == 1
    assert sweep[sweep.best_k].sizes.tolist() == [1500]


@pytest.mark.parametrize("k", [2, 3, 5, 8])
def test_overlapping_clusters_on_a_grid(k):
    truth = 4 * np.array([(i % 3, i // 3) for i in range(k)])
    X = default_rng(k).normal(size=(1500, 2)) + truth[np.arange(1500) % k]
    assert cd.elbow(X, range(1, 12), random_state=0).best_k == k


@pytest.mark.parametrize("options", [{}, {"refine": False}, {"refine": False, "init": "random", "n_init": 1}])
@pytest.mark.parametrize(("n", "d"), [(200, 2), (9000, 12)])
def test_the_curve_never_rises_and_every_fit_is_exact(n, d, options):
    X = default_rng(0).standard_t(3, (n, d))
    sweep = cd.elbow(X, range(1, 22), random_state=0, **options)
    assert (np.diff(sweep.inertias) <= 0).all()
    assert_allclose(sweep.distortions, sweep.inertias / n)
    for k in (1, 2, 9, 21):
        assert len(sweep[k].centers) == k
        assert_exact(sweep[k], X)


@pytest.mark.parametrize("form", [np.asarray, sp.csr_array])
def test_scores_match_scikit_learn(form):
    X = separated(4, n=300)
    sweep = pickle.loads(pickle.dumps(cd.elbow(form(X), [1, 2, 4, 60], random_state=0)))
    assert np.isnan([sweep.silhouettes[0], sweep.calinski_harabasz[0]]).all()
    for i, k in enumerate(sweep.ks[1:], 1):
        assert sweep.silhouettes[i] == pytest.approx(metrics.silhouette_score(X, sweep[k].labels))
        assert sweep.calinski_harabasz[i] == pytest.approx(
            metrics.calinski_harabasz_score(X, sweep[k].labels)
        )


def test_the_sampled_silhouette_is_close():
    X = separated(5, n=4000)
    sweep = cd.elbow(X, [3], random_state=0)
    assert sweep.silhouettes[0] == pytest.approx(metrics.silhouette_score(X, sweep[3].labels), abs=0.02)


def test_options_reach_every_fit():
    X = separated(3) * [1, 1, 1, 1, 1, 0] + default_rng(0).normal(size=(900, 6)) * [0, 0, 0, 0, 0, 1e4]
    weights = np.arange(900) % 2
    sweep = cd.elbow(X, range(1, 6), scale=True, sample_weight=weights, random_state=0)
    assert sweep[3].inertia == pytest.approx(cd.kmeans(X, 3, scale=True, sample_weight=weights).inertia)
    assert sweep[3].total_weight == 450


def test_up_to_as_many_clusters_as_rows():
    assert (
        cd.elbow([[0, 0], [0, 1], [1, 0], [30, 30], [30, 31], [31, 30]], range(1, 7), random_state=0).best_k
        == 2
    )


def test_exactly_repeated_rows():
    assert cd.elbow(np.repeat(np.eye(4) / 10, 50, axis=0), range(1, 5), random_state=0).best_k == 4
    assert cd.elbow(np.ones((20, 2)), [1]).best_k == 1


@pytest.mark.parametrize(
    ("ks", "options", "error"),
    [
        ([], {}, "empty"),
        (5, {}, "range"),
        ([0], {}, "at least"),
        ([11], {}, "rows"),
        ([2], {"init": np.eye(2)}, "init"),
    ],
)
def test_bad_requests(ks, options, error):
    with pytest.raises((TypeError, ValueError), match=error):
        cd.elbow(np.eye(10), ks, **options)


def test_a_k_outside_the_sweep():
    with pytest.raises(KeyError, match="k=9"):
        cd.elbow(separated(2), [2, 3])[9]
