"""On real worker processes, which listen on the loopback address only."""

import gc
import logging
import os
import pickle
import threading
from contextlib import suppress

import dask
import dask.array as da
import numpy as np
import psutil
import pytest
from chunkings import CHUNKINGS, assert_same_fit, assert_same_model, blobs, uneven
from distributed import LocalCluster, wait
from numpy.testing import assert_allclose, assert_array_equal

import centroidal as cd
from centroidal._dask import blocks
from centroidal._dask.kmeans import _Passes


@pytest.fixture(scope="module")
def client():
    with (
        LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},  # where the health checks are served
            silence_logs=logging.CRITICAL,
        ) as cluster,
        cluster.get_client() as client,
    ):
        yield client


def persisted(X):
    X = X.persist()
    wait(X)
    return X


@pytest.mark.parametrize("cut", ["many", "unknown and split"])
def test_results_equal_those_in_memory(client, cut):
    X, weights = blobs(2000), np.arange(2000) % 3
    chunks, start = persisted(CHUNKINGS[cut](X)), np.vstack([X[:4], np.full(6, 1e3)])
    options = {"init": start, "sample_weight": weights, "max_iter": 4}
    assert_same_fit(cd.kmeans(chunks, 5, **options), cd.kmeans(X, 5, **options))
    model = cd.pca(chunks, 3, sample_weight=da.from_array(weights, 999))
    assert_same_model(model, cd.pca(X, 3, sample_weight=weights))
    assert_allclose(model.transform(chunks).compute(), model.transform(X))


def test_lazy_labels_outlive_the_callers_reference_to_persisted_rows(client):
    X = blobs(500)
    fit = cd.kmeans(persisted(da.from_array(X, 100)), 3, random_state=0)
    gc.collect()
    client.submit(int).result()  # by now the scheduler has heard of any release
    assert_array_equal(fit.labels.compute(), fit.predict(X))


def test_the_scheduler_does_not_change_a_bit(client):
    X = blobs(40_000, spread=10)
    remote = cd.kmeans(persisted(uneven(X)), 5, scale=True, random_state=0)
    with dask.config.set(scheduler="threads"):
        local = cd.kmeans(uneven(X), 5, scale=True, random_state=0)
    assert_array_equal(remote.centers, local.centers)
    assert remote.inertia == local.inertia


def test_centres_too_large_to_go_with_every_task(client):
    X = blobs(600, 100)
    assert X[:100].nbytes * uneven(X).npartitions > blocks.SMALL_BYTES
    found, expected = (cd.kmeans(A, 100, init=X[:100], max_iter=2) for A in (persisted(uneven(X)), X))
    assert_same_fit(found, expected)


def test_a_nan_gives_the_usual_error(client):
    X = blobs(900)
    X[777, 2] = np.nan
    for call in (lambda A: cd.kmeans(A, 3), cd.pca, lambda A: cd.assign(A, X[:3]).compute()):
        with pytest.raises(ValueError, match=r"NaN .* column 2, row 777;"):
            call(uneven(X))


def test_only_summaries_reach_the_client(client):
    X = persisted(da.random.default_rng(0).random((4_000_000, 4), chunks=(500_000, 4)))
    received, gather = [], client.gather

    def counting(*arguments, **options):
        found = gather(*arguments, **options)
        received.append(len(pickle.dumps(found)))
        return found

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(client, "gather", counting)
        fit, model = cd.kmeans(X, 4, max_iter=3, random_state=0), cd.pca(X)
    assert fit.sizes.sum() == model.n_samples == len(X)
    assert 0 < sum(received) < X.nbytes / 50


def test_workers_start_no_threads_unless_asked(client):
    def pool_threads():
        return psutil.Process().num_threads() - threading.active_count()

    client.run(lambda: os.environ.pop("OMP_NUM_THREADS", None))  # Dask sets it, which would hide a fault
    X = persisted(da.random.default_rng(0).random((200_000, 32), chunks=(50_000, 32)))
    client.run(lambda: cd.pca([[0, 1], [1, 0]]).n_components)
    before = client.run(pool_threads)
    wait(cd.kmeans(X, 8, max_iter=1, refine=False).labels.persist())
    wait(cd.pca(X, 4).transform(X).persist())
    assert client.run(pool_threads) == before
    cd.pca(X, 4, n_threads=2)
    assert sum(client.run(pool_threads).values()) > sum(before.values())


def test_a_worker_killed_during_a_pass_changes_nothing(client, monkeypatch, tmp_path):
    X, armed = blobs(4000), tmp_path / "armed"

    def read(block):
        with suppress(FileNotFoundError):
            armed.unlink()  # only one task can succeed
            psutil.Process().kill()
        return block

    chunks = persisted(da.from_array(X, (500, -1))).map_blocks(read, meta=X[:0])
    passes, totals = [], _Passes.totals

    def arm_the_third_pass(*arguments):
        passes.append(1)
        if len(passes) == 3:
            armed.touch()
        return totals(*arguments)

    monkeypatch.setattr(_Passes, "totals", arm_the_third_pass)
    before = set(client.run(os.getpid).values())
    fit = cd.kmeans(chunks, 7, init=X[:7], tol=0, max_iter=8)
    assert_same_fit(fit, cd.kmeans(X, 7, init=X[:7], tol=0, max_iter=8))
    client.wait_for_workers(2, timeout=60)
    assert len(before - set(client.run(os.getpid).values())) == 1
