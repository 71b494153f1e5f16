import dask.array as da
import numpy as np
import pytest
from chunkings import CHUNKINGS, assert_same_fit, blobs, uneven, unknown
from dask.callbacks import Callback
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import centroidal as cd
from centroidal._dask import kmeans as chunked
from centroidal._dask import sampling


def both(X, k, cut=uneven, rtol=1e-11, **options):
    expected = cd.kmeans(X, k, **options)
    assert_same_fit(cd.kmeans(cut(X), k, **options), expected, rtol)
    return expected


def assert_lloyd_solution(fit, X, **options):
    again = cd.kmeans(X, len(fit.centers), init=fit.centers, tol=0, **options)
    assert_allclose(again.centers, fit.centers, rtol=1e-9, atol=1e-12)
    assert_array_equal(fit.labels.compute(), fit.predict(X))
    assert_array_equal(fit.sizes, again.sizes)
    assert fit.inertia == pytest.approx(again.inertia, rel=1e-9)


@pytest.mark.parametrize("cut", CHUNKINGS.values(), ids=CHUNKINGS)
def test_a_given_start_takes_the_steps_that_it_takes_in_memory(cut):
    X = blobs()
    assert both(X, 7, cut, init=X[:7], tol=0).n_iter > 10


@pytest.mark.parametrize(("d", "k", "dtype"), [(1, 4, "f8"), (2, 40, "f4"), (9, 5, "u1"), (40, 20, "f4")])
def test_every_finder(isa, d, k, dtype):
    X = blobs(2500, d, dtype=dtype)
    both(X, k, init=X[:k], max_iter=5, rtol=1e-6 if dtype == "f4" else 1e-11)


@pytest.mark.parametrize("tol", [0, 1e-4, 0.1])
@pytest.mark.parametrize("max_iter", [1, 4, 300])
def test_it_stops_where_it_stops_in_memory(tol, max_iter):
    X = blobs(600)
    both(X, 6, init=X[:6], tol=tol, max_iter=max_iter)


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("scale", [False, True])
def test_weights_and_spaces(metric, scale):
    X = blobs(900) * [1, 10, 0.1, 1, 0, 5] + 3
    weights = np.random.default_rng(1).integers(4, size=len(X)) * (np.arange(len(X)) > 400)
    options = {"metric": metric, "scale": scale, "sample_weight": weights}
    both(X, 6, init=X[-6:], **options)
    assert_lloyd_solution(cd.kmeans(uneven(X), 5, tol=0, random_state=0, **options), X, **options)


@pytest.mark.parametrize(
    "hold", [lambda w: da.from_array(w, 123), lambda w: unknown(w[:, None])[:, 0], list, lambda w: 2.5]
)
def test_weights_in_any_form(hold):
    X, weights = blobs(600), np.random.default_rng(1).random(600)
    expected = cd.kmeans(X, 4, init=X[:4], sample_weight=2.5 if np.ndim(hold(weights)) == 0 else weights)
    for cut in (uneven, unknown):
        assert_same_fit(cd.kmeans(cut(X), 4, init=X[:4], sample_weight=hold(weights)), expected)


@pytest.mark.parametrize("empty", ["farthest", "random", "drop"])
@pytest.mark.parametrize("d", [2, 40])
def test_empty_clusters_are_handled_as_in_memory(empty, d):
    # Whole numbers sum exactly, so the random choice sees the same centres. Each row lies in several chunks.
    X = np.tile(blobs(300, d, dtype="u1"), (3, 1))
    start = np.vstack([X[:2], np.full((3, d), 1e4), X[2:4]])
    fit = both(X, 7, CHUNKINGS["many"], init=start, empty=empty, random_state=3, max_iter=4)
    assert len(fit.centers) == (4 if empty == "drop" else 7)


@pytest.mark.parametrize("weights", [None, np.arange(90) < 3])
def test_too_few_distinct_rows(weights):
    X = np.tile(np.eye(3), (30, 1))
    with pytest.warns(UserWarning, match="only 3 distinct clusters"):
        fit = cd.kmeans(uneven(X), 5, random_state=0, sample_weight=weights)
    assert fit.inertia == 0
    dropped = cd.kmeans(uneven(X), 5, empty="drop", random_state=0, sample_weight=weights)
    assert_array_equal(dropped.centers[dropped.labels.compute()], X)


@pytest.mark.parametrize("options", [{}, {"refine": False}, {"init": "random"}, {"init": np.eye(5, 6)}])
def test_seeded_fits_are_ordered_lloyd_solutions(options):
    X = blobs(40_000, spread=10)
    options = {"refine": True, "tol": 0, "random_state": 0} | options
    fit = cd.kmeans(uneven(X), 5, **options)
    assert_lloyd_solution(fit, X)
    assert fit.inertia == pytest.approx(cd.kmeans(X, 5, random_state=0).inertia)
    if isinstance(options.get("init", ""), str):
        assert fit.centers.tolist() == sorted(fit.centers.tolist())
    assert_array_equal(cd.kmeans(uneven(X), 5, n_threads=2, **options).centers, fit.centers)


def test_one_column_gets_the_optimum():
    x = blobs(2000, 1, 30)
    assert cd.kmeans(uneven(x), 9).inertia == pytest.approx(cd.kmeans(x, 9).inertia, rel=1e-12)


def test_restarts_differ_and_the_best_is_kept():
    X = blobs(500, k=12)
    fit = cd.kmeans(uneven(X), 12, init="random", refine=False, n_init=4, random_state=0)
    assert len(set(fit.restarts)) == 4
    assert fit.inertia == fit.restarts.min() == pytest.approx(fit.inertia_of(X))


@pytest.mark.parametrize("seed", range(3))
def test_a_small_distant_cluster_is_found_from_a_bounded_sample(seed, monkeypatch):
    X = blobs(300_000, 2, 3, spread=20)
    X[123_456:123_459] += 1e4
    drawn = []
    monkeypatch.setattr(chunked, "draw", lambda *a: drawn.append(sampling.draw(*a)) or drawn[-1])
    fit = cd.kmeans(CHUNKINGS["many"](X), 4, random_state=seed)
    assert fit.sizes[-1] == 3
    assert max(rows.n for rows in drawn) <= 2 * sampling.sample_size(4, 2) + 20 < len(X) / 4
    assert drawn[-1].total_weight == pytest.approx(len(X), rel=0.02)


def test_fits_take_few_passes():
    X, passes = CHUNKINGS["many"](blobs(100_000, spread=10)), []
    with Callback(start=passes.append):
        fit = cd.kmeans(X, 5, random_state=0)
        assert len(passes) == 4 + fit.n_iter <= 6
        passes.clear()
        assert cd.kmeans(X, 5, init=fit.centers + 0.1).n_iter == 1
        assert len(passes) == 2


@pytest.mark.parametrize("scale", [False, True])
def test_sparse_chunks(scale):
    X = sparse.random(600, 300, 0.03, "csr", random_state=0)
    chunks, start = uneven(X.toarray()).map_blocks(sparse.csr_matrix), X[:4].toarray()
    both(X, 4, lambda _: chunks, init=start, scale=scale, max_iter=4)
    assert_lloyd_solution(cd.kmeans(chunks, 3, scale=scale, tol=0, random_state=0), X, scale=scale)


def test_progress(capsys):
    X = blobs(500)
    fit = cd.kmeans(uneven(X), 5, init=X[:5], progress=True)
    assert f"{fit.n_iter} steps" in capsys.readouterr().err


@pytest.mark.parametrize("n", [900, 40_000])
def test_elbow(n):
    X, weights = blobs(n, k=4, spread=10), np.arange(n) % 3
    found, expected = (
        cd.elbow(A, range(2, 6), sample_weight=weights, random_state=0) for A in (uneven(X), X)
    )
    assert found.best_k == 4
    assert (np.diff(found.inertias) <= 0).all()
    assert_allclose(found.calinski_harabasz, expected.calinski_harabasz, rtol=0.01)
    assert_allclose(found.silhouettes[:3], expected.silhouettes[:3], atol=0.03)
    assert_array_equal(found[4].labels.compute(), expected[4].labels)


@pytest.mark.parametrize("empty", ["farthest", "random", "drop"])
@pytest.mark.parametrize("hold", [np.asarray, lambda labels: da.from_array(labels, 77)])
def test_update(empty, hold):
    X, labels = blobs(600, dtype="u1").astype("f4"), np.arange(600) % 4 * 2
    options = {"empty": empty, "random_state": 5, "sample_weight": np.arange(600) % 3}
    found = cd.update(unknown(X), hold(labels), 8, **options)
    assert_array_equal(found, cd.update(X, labels, 8, **options), strict=True)


@pytest.mark.parametrize("cut", CHUNKINGS.values(), ids=CHUNKINGS)
def test_methods_are_lazy_and_equal_those_in_memory(cut):
    X = blobs(500, dtype="f4")
    fit, chunks, passes = cd.kmeans(X, 5, scale=True, random_state=0), cut(X), []
    with Callback(start=passes.append):
        labels, distances = fit.predict(chunks), fit.transform(chunks)
        quantised, assigned = fit.inverse_transform(labels), cd.assign(chunks, X[:3])
    assert not passes
    expected = fit.labels, fit.transform(X), fit.centers[fit.labels], cd.assign(X, X[:3])
    assert fit.inertia_of(chunks, np.arange(500)) == pytest.approx(fit.inertia_of(X, np.arange(500)))
    fit.centers[:] = 0
    for lazy, array in zip((labels, distances, quantised, assigned), expected, strict=True):
        assert (lazy.dtype, lazy.shape[1:]) == (array.dtype, array.shape[1:])
        assert_array_equal(lazy.compute(), array, strict=True)


def test_labels_select_rows_of_the_input():
    X = blobs(500)
    chunks = uneven(X)
    fit = cd.kmeans(chunks, 3, random_state=0)
    assert_array_equal(chunks[fit.labels == 1].compute(), X[fit.predict(X) == 1])
