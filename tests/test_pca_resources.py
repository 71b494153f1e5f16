"""PCA as a guest in someone else's process: memory maps, threads, BLAS and Ctrl-C."""

import _thread
import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import scipy.sparse as sp
import threadpoolctl
from numpy.testing import assert_allclose, assert_array_equal
from reference_pca import assert_agrees

import centroidal as cd
from centroidal._pca import iteration, lapack, routes


def blas_threads():
    return [info["num_threads"] for info in threadpoolctl.threadpool_info() if info["user_api"] == "blas"]


@pytest.mark.parametrize("solver", ["auto", "svd"])
@pytest.mark.parametrize("shape", [(300_000, 20), (20, 300_000)])
def test_a_memory_map_is_not_converted_whole(tmp_path, shape, solver):
    X = np.random.default_rng(0).integers(0, 256, shape, dtype="u1")
    np.save(tmp_path / "rows.npy", X)
    mapped = np.load(tmp_path / "rows.npy", mmap_mode="r")
    tracemalloc.start()
    model = cd.pca(mapped, 1, solver=solver)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * X.size
    assert_array_equal(model.components, cd.pca(X, 1, solver=solver).components)


@pytest.mark.parametrize("threads", [1, 3, 16])
@pytest.mark.parametrize("shape", [(500, 400), (60, 1500)])
def test_threads_that_share_one_matrix(threads, shape):
    X = np.random.default_rng(0).normal(size=shape)
    assert_agrees(cd.pca(X, 50, n_threads=threads), X)


def test_blas_settings_neither_matter_nor_change():
    X = np.random.default_rng(0).normal(size=(900, 150))
    before = blas_threads()
    with threadpoolctl.threadpool_limits(1, "blas"):
        expected = cd.pca(X, solver="svd").components
    with ThreadPoolExecutor(4) as pool:
        for model in pool.map(lambda _: cd.pca(X, solver="svd"), range(8)):
            assert_array_equal(model.components, expected)
    assert blas_threads() == before


def test_a_long_lapack_call_gives_its_result_or_error():
    assert_allclose(lapack.call(lapack.LONG_CALL, np.linalg.inv, np.diag([2.0, 4])), np.diag([0.5, 0.25]))
    with pytest.raises(np.linalg.LinAlgError):
        lapack.call(lapack.LONG_CALL, np.linalg.inv, np.zeros((2, 2)))


def test_ctrl_c_abandons_a_long_lapack_call():
    release, returned = threading.Event(), threading.Event()

    def routine():
        _thread.interrupt_main()
        release.wait(30)
        returned.set()

    with pytest.raises(KeyboardInterrupt):
        lapack.call(lapack.LONG_CALL, routine)
    assert not returned.is_set()
    release.set()


def test_ctrl_c_stops_a_fit_that_would_take_hours():
    rows = np.random.default_rng(0).normal(size=(1, 150))
    endless = np.broadcast_to(rows, (10**11, 150))

    def interrupted_fit():
        threading.Timer(0.05, _thread.interrupt_main).start()
        cd.pca(endless, 2)

    with pytest.raises(KeyboardInterrupt):
        interrupted_fit()


def test_methods_do_not_copy_the_components_of_a_wide_sparse_model():
    X = sp.random(60, 20_000, 0.02, "csr", random_state=np.random.default_rng(0))
    model = cd.pca(X, 40, scale=True, whiten=True)
    centred = (X[:5].toarray() - model.mean) / model.scale
    scores = centred @ model.components.T
    errors = (((centred - scores @ model.components) * model.scale) ** 2).sum(axis=1)
    tracemalloc.start()
    found = model.transform(X), model.reconstruction_error(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < model.components.nbytes / 2
    assert_allclose(found[0][:5], scores * model.whitening, atol=1e-9)
    assert_allclose(found[1][:5], errors, 1e-8)


@pytest.mark.parametrize("shape", [(210, 900), (900, 210)])
def test_few_entries_in_each_row_or_column(isa, shape, monkeypatch):
    monkeypatch.setattr(routes, "_direct_cost", lambda *_: np.inf)
    monkeypatch.setattr(iteration, "BLOCKS_HELD", 10**6)
    X = sp.random(*shape, 0.02, "lil", random_state=np.random.default_rng(1))
    X[:, 7] = 1e6 + np.random.default_rng(0).normal(size=(shape[0], 1))
    X, counts = X.tocsr(), np.arange(shape[0]) % 3
    model = cd.pca(X, 2, scale=True, sample_weight=counts)
    centred = (X.toarray() - model.mean) / model.scale * np.sqrt(counts)[:, None]
    square = centred.T @ centred if shape[0] > shape[1] else centred @ centred.T
    assert_allclose(model.singular_values**2, np.linalg.eigvalsh(square)[:-3:-1], 1e-8)
    assert_allclose(((centred @ model.components.T) ** 2).sum(axis=0), model.singular_values**2, 1e-8)
