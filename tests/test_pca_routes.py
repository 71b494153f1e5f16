"""Every route against the reference, on spectra that defeat careless ones."""

import functools
import math
import pickle

import numpy as np
import pytest
import scipy.sparse as sp
from reference_pca import assert_agrees, reference_pca

import centroidal as cd
from centroidal._input import open_rows
from centroidal._pca import (
    LocalSource,
    direct,
    fit_source,
    fit_summary,
    iteration,
    krylov,
    make_request,
    routes,
    summarize,
)


def with_spectrum(n, d, singular, seed=0):
    rng = np.random.default_rng(seed)
    left = rng.normal(size=(n, len(singular)))
    left = np.linalg.qr(left - left.mean(0))[0]
    return left * singular @ np.linalg.qr(rng.normal(size=(d, len(singular))))[0].T


def noise(n, d):
    return np.random.default_rng(0).normal(size=(n, d))


HARD = {
    "graded": lambda n, d: with_spectrum(n, d, np.logspace(0, -10, 24)),
    "flat": noise,
    "repeated": lambda n, d: with_spectrum(n, d, np.r_[[3.0] * 19, np.linspace(2.9, 1, 30)]),
    "rank 5": lambda n, d: with_spectrum(n, d, [5.0, 4, 3, 2, 1]),
    "units": lambda n, d: noise(n, d) * np.r_[1e9, 1e6, 1e3, np.linspace(1, 2, d - 3)],
    "collinear units": lambda n, d: (noise(n, d) * np.logspace(4, 0, d))[:, np.arange(d) // 2],
    "offset": lambda n, d: noise(n, d) * np.linspace(1, 9, d) + 1.7e9,
    "constant columns": lambda n, d: noise(n, d) * (np.arange(d) % 5 == 0) + 0.1,
    "whole numbers": lambda n, d: np.rint(noise(n, d) * np.linspace(1, 90, d)),
    "one-hot": lambda n, d: np.eye(d)[np.arange(n) % 30] * 0.3,
    "float32 offset": lambda n, d: (noise(n, d) * np.linspace(1, 9, d) + 1e4).astype("f4"),
    "float32 graded": lambda n, d: with_spectrum(n, d, np.logspace(0, -5, 24)).astype("f4"),
    "float32 flat": lambda n, d: noise(n, d).astype("f4"),
    "float32 tiny": lambda n, d: (noise(n, d) * 1e-25).astype("f4"),
    "float32 huge": lambda n, d: (noise(n, d) * 1e25).astype("f4"),
}
TALL, WIDE, SQUARE = (700, 57), (57, 700), (230, 210)
ROUTES = {
    "covariance": (TALL, np.asarray),
    "sparse covariance": (TALL, sp.csr_array),
    "gram": (WIDE, np.asarray),
    "tall svd": (TALL, np.asarray),
    "wide svd": (WIDE, np.asarray),
    "krylov": (SQUARE, np.asarray),
    "sparse krylov": (SQUARE, sp.csr_array),
    "wide sparse krylov": ((202, 410), sp.csr_array),
}


@functools.cache
def hard(kind, shape):
    return HARD[kind](*shape)


@pytest.fixture(params=ROUTES)
def route(request, monkeypatch):
    """A shape, and a function that fits arrays of that shape by the route."""
    name = request.param
    shape, container = ROUTES[name]
    if "krylov" in name:
        monkeypatch.setattr(routes, "_direct_cost", lambda *_: math.inf)
    solver = "svd" if "svd" in name else "auto"
    return shape, lambda X, r, **options: cd.pca(container(X), r, solver=solver, **options)


@pytest.mark.parametrize("kind", HARD)
def test_route_on_a_hard_spectrum(isa, route, kind):
    shape, fit = route
    X = hard(kind, shape)
    assert_agrees(fit(X, 24), X)


@pytest.mark.parametrize("kind", ["units", "constant columns", "float32 offset"])
def test_route_with_every_option(route, kind):
    shape, fit = route
    X = hard(kind, shape)
    counts = np.random.default_rng(1).integers(0, 4, len(X))
    model = fit(X, 0.3, scale=True, whiten=True, sample_weight=counts)
    assert_agrees(model, X, True, counts)
    variances = reference_pca(X, True, counts).variances
    assert model.n_components == np.argmax(variances.cumsum() >= 0.3 * variances.sum()) + 1
    scores = np.repeat(model.transform(X), counts, axis=0)
    np.testing.assert_allclose(scores.std(0, ddof=1, dtype=float), 1, rtol=1e-4)


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_route_on_constant_data(route, dtype):
    shape, fit = route
    X = np.full(shape, 0.1, dtype)
    model = fit(X, 3, whiten=True)
    assert_agrees(model, X)
    assert not model.explained_variance_ratio.any()
    assert not model.transform(X + 1).any()
    assert fit(X, 0.5).explained_variance.tolist() == [0]
    assert not fit(X, 30).explained_variance.any()


def test_route_whitens_rounding_noise_to_zero(route):
    shape, fit = route
    X = hard("rank 5", shape) + 100
    scores = fit(X, 9, whiten=True).transform(X)
    np.testing.assert_allclose(scores.std(0, ddof=1), [1] * 5 + [0] * 4, rtol=1e-7)


def test_route_retains_everything(route):
    shape, fit = route
    assert fit(hard("rank 5", shape), 1.0).n_components == 5


@pytest.mark.parametrize("value", [np.nan, -np.inf, 1e200])
def test_route_names_a_bad_value(route, value):
    shape, fit = route
    X = noise(*shape)
    X[41, 33] = value
    with pytest.raises(ValueError, match="column 33, row 41"):
        fit(X, 2)


@pytest.mark.parametrize("kind", HARD)
@pytest.mark.parametrize("shape", [TALL, WIDE, (60, 60)])
def test_all_components(kind, shape):
    X = hard(kind, shape)
    model = cd.pca(X)
    assert model.n_components == min(shape)
    assert_agrees(model, X)


@pytest.mark.parametrize("dtype", ["f4", "f8", "i1", "?"])
@pytest.mark.parametrize(("shape", "r"), [((2000, 60), None), ((900, 600), 7), ((300, 2000), 7)])
def test_truly_sparse_data_with_one_far_column(isa, shape, r, dtype):
    rng = np.random.default_rng(0)
    X = (rng.random(shape) < 0.03) * rng.uniform(1, 9, shape)
    X[:, 5] = rng.normal(size=len(X)) + {"f4": 1e4, "f8": 1.7e9}.get(dtype, 100)
    X = X.astype(dtype)
    assert_agrees(cd.pca(sp.csr_array(X), r), X)


@pytest.mark.parametrize("kind", HARD)
@pytest.mark.parametrize("scale", [False, True])
def test_summaries_of_blocks_give_one_fit(kind, scale):
    X = hard(kind, (1500, 57))
    counts = np.r_[1, 0, 0, np.random.default_rng(0).integers(0, 3, 1497)]
    blocks = [slice(0, 1), slice(1, 3), slice(3, 40), slice(40, 1500)]
    summaries = [summarize(open_rows(X[b]).weighted(counts[b].astype(float)), 2) for b in blocks]
    merged = functools.reduce(lambda a, b: pickle.loads(pickle.dumps(a)) + b, summaries)
    assert_agrees(fit_summary(merged, make_request(*X.shape, 30, scale=scale)), X, scale, counts)


class Chunks:
    """The least that a source of chunks has to do."""

    def __init__(self, X):
        self.parts = [LocalSource(open_rows(part), 1) for part in np.array_split(X, 3)]
        self.n, self.d = X.shape
        self.entries, self.nbytes, self.single, self.names = X.size, 0, X.dtype == np.float32, None

    def survey(self):
        first, *others = (part.survey()[0] for part in self.parts)
        return sum(others, first), np.ones(self.d, bool)

    def __getattr__(self, operation):
        def summed(*args):
            first, *others = (getattr(part, operation)(*args) for part in self.parts)
            return sum(others, first)

        return summed


@pytest.mark.parametrize("kind", ["graded", "offset", "float32 offset"])
@pytest.mark.parametrize("shape", [TALL, WIDE, SQUARE])
def test_a_source_of_chunks_gives_one_fit(kind, shape, monkeypatch):
    monkeypatch.setattr(routes, "_direct_cost", lambda *_: math.inf)
    X = hard(kind, shape)
    assert_agrees(fit_source(Chunks(X), make_request(*shape, 20)), X)


@pytest.mark.parametrize("r", [3, 0.5, 40])
def test_mostly_empty_columns(r):
    X = np.zeros((90, 3000))
    X[:, 70::100] = noise(90, 30) * (noise(30, 90).T > 0)
    counts = np.arange(90) % 3
    assert_agrees(cd.pca(sp.csr_array(X), r, scale=True, sample_weight=counts), X, True, counts)
    X[7, 170] = np.nan
    with pytest.raises(ValueError, match="column 170, row 7"):
        cd.pca(sp.csr_array(X), r)


@pytest.mark.parametrize("kind", HARD)
def test_krylov_with_little_memory(kind, monkeypatch):
    monkeypatch.setattr(routes, "ALLOWANCE", 0)
    monkeypatch.setattr(iteration, "ALLOWANCE", -hard(kind, SQUARE).nbytes)
    monkeypatch.setattr(krylov, "SPARE_VALUES", 0)
    assert_agrees(cd.pca(hard(kind, SQUARE), 22), hard(kind, SQUARE))


@pytest.mark.parametrize("kind", HARD)
def test_krylov_on_the_covariance_matrix(kind, monkeypatch):
    monkeypatch.setattr(routes, "_direct_cost", lambda *_: 0)
    monkeypatch.setattr(direct, "eigen_cost", lambda *_: math.inf)
    assert_agrees(cd.pca(hard(kind, SQUARE), 22), hard(kind, SQUARE))


def test_krylov_gives_way_when_over_budget(monkeypatch):
    monkeypatch.setattr(krylov.Operator, "budget", lambda *_: 1.0)
    assert_agrees(cd.pca(hard("flat", SQUARE), 5), hard("flat", SQUARE))


@pytest.mark.parametrize(("level", "passes"), [(1.0, [True]), (0.01, [False])])
def test_float32_products_are_skipped_when_bound_to_fail(level, passes, monkeypatch):
    X = (noise(12_000, 5) @ noise(5, 300) + level * noise(300, 12_000).T).astype("f4")
    asked, scatter = [], LocalSource.scatter
    monkeypatch.setattr(
        LocalSource, "scatter", lambda self, single: asked.append(single) or scatter(self, single)
    )
    expected = np.linalg.eigvalsh(np.cov(X.T, dtype=float))[::-1][:10]
    np.testing.assert_allclose(cd.pca(X, 10).explained_variance, expected, 1e-4)
    assert asked == passes
    X[6000, 3] = np.nan
    with pytest.raises(ValueError, match="column 3, row 6000"):
        cd.pca(X, 10)


@pytest.mark.parametrize("seed", range(12))
def test_float32_rounding_does_not_hide_the_gap_between_twin_columns(seed):
    X = np.random.default_rng(seed).normal(size=(20_000, 20)) * np.r_[1, 1e-4, [1e-5] * 18]
    X[:, 1] += X[:, 0]
    X = X.astype("f4")
    assert_agrees(cd.pca(X, 2), X)


@pytest.mark.parametrize("shape", [(900, 120), (120, 900)])
@pytest.mark.parametrize("faintest", [0, 1e-13, 1e-11, 1e-8])
@pytest.mark.parametrize("spread", [1, 1e-2])
def test_one_faint_direction_among_many_empty_ones(shape, faintest, spread):
    X = with_spectrum(*shape, np.r_[np.geomspace(1, spread, 10), faintest])
    model = cd.pca(X, 20, whiten=True)
    assert_agrees(model, X)
    assert np.count_nonzero(model.whitening) == 10 + (faintest > 0)


def test_float32_scores_of_components_beyond_the_rank():
    X = noise(600, 100).astype("f4")
    X[:, -1], X[:, -2] = X[:, 0], X[:, 1] + X[:, 2]
    model = cd.pca(X)
    expected = (X - model.mean) @ model.components.T
    np.testing.assert_allclose(model.transform(X)[:, :-2], expected[:, :-2], 0, 1e-5)
    np.testing.assert_allclose(model.transform(X)[:, -2:], expected[:, -2:], 1e-6, 1e-14)


@pytest.mark.parametrize("d", [1, 2, 3, 4, 5])
@pytest.mark.parametrize(("dtype", "order"), [("f4", "C"), ("f8", "F"), ("i2", "C")])
def test_narrow_rows(isa, d, dtype, order):
    X = np.asarray(noise(9001, d) * np.arange(1, d + 1) * 10 + 300, dtype, order)
    counts = np.arange(len(X)) % 3
    assert_agrees(cd.pca(X, sample_weight=counts), X, False, counts)
    model = cd.pca(X)
    assert_agrees(model, X)
    np.testing.assert_allclose(model.transform(X), (X - model.mean) @ model.components.T, 1e-6, 1e-10)
