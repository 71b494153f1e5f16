"""Long calls release the GIL and give way to Ctrl-C."""

import contextlib
import signal
import threading
import time
from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

import centroidal as cd


def noise(n, d, dtype="f4"):
    return np.random.default_rng(0).random((n, d), dtype)


def thin(n, d, per_row):
    rng = np.random.default_rng(0)
    columns = np.arange(per_row) * (d // per_row) + rng.integers(d // per_row, size=(n, per_row))
    return sparse.csr_array((rng.random(n * per_row), columns.ravel(), np.arange(n + 1) * per_row), (n, d))


def jumbled(X):
    """The same number of entries in each row, but not in order."""
    columns = np.random.default_rng(0).permutation(X.shape[1])[X.indices]
    return sparse.csr_array((X.data, columns, X.indptr), X.shape)


def labelling(X):
    return partial(cd.assign, X, np.eye(2, X.shape[1], dtype="f4"))


def endless(n, d):
    """Many distinct rows in little memory: each overlaps the one before."""
    return np.lib.stride_tricks.sliding_window_view(noise(n + d - 1, 1).ravel(), d)


def textbook(X, k):
    return cd.kmeans(X, k, init=X[:k], max_iter=1)


# Each builds its input and returns the call.
LONG_CALLS = {
    "lloyd": lambda: partial(cd.kmeans, (X := noise(200_000, 32)), 500, init=X[:500], tol=0, max_iter=10**4),
    "seeding": lambda: partial(cd.kmeans, noise(100_000, 64), 20_000, refine=False),
    "refinement": lambda: partial(cd.kmeans, noise(3000, 30), 50, n_init=5000),
    "restarts": lambda: partial(cd.kmeans, noise(100, 2), 3, n_init=10**7, refine=False),
    "huge k": lambda: partial(cd.kmeans, noise(150_000, 24), 100_000, init="random"),
    "huge k, few columns": lambda: partial(cd.kmeans, noise(400_000, 3), 300_000),
    "empty clusters": lambda: partial(cd.kmeans, noise(200_000, 8), 100_000, init=np.zeros((100_000, 8))),
    "sparse": lambda: partial(cd.kmeans, thin(50_000, 5000, 20), 500, metric="cosine", n_init=20),
    "elbow": lambda: partial(cd.elbow, noise(50_000, 10), range(1, 400)),
    "assign": lambda: partial(cd.assign, endless(5_000_000, 200), noise(30_000, 200)),
    "update": lambda: partial(cd.update, endless(3_000_000, 20_000), np.arange(3_000_000) % 7, 7),
    "transform": lambda: partial(textbook(noise(1000, 4000), 1000).transform, endless(200_000, 4000)),
    "pca, tall": lambda: partial(cd.pca, endless(3_000_000, 1000), 5),
    "pca, wide": lambda: partial(cd.pca, endless(3000, 300_000), 5),
    "pca, square": lambda: partial(cd.pca, noise(3500, 3500, "f8")),
    "pca, svd": lambda: partial(cd.pca, endless(500_000, 600), solver="svd"),
    "pca, sparse": lambda: partial(cd.pca, thin(100_000, 20_000, 30), 100),
    "pca transform": lambda: partial(cd.pca(noise(60, 20_000), 50).transform, endless(1_000_000, 20_000)),
}

# These are watched from start to finish, so that no phase escapes.
WHOLE_CALLS = {
    "many rows": lambda: partial(cd.kmeans, noise(30_000_000, 2), 20, max_iter=3),
    "many weighted rows": lambda: partial(
        cd.kmeans,
        noise(10_000_000, 10),
        20,
        max_iter=3,
        sample_weight=noise(10_000_000, 1).ravel(),
        scale=True,
    ),
    "many rows, seeded whole": lambda: partial(cd.kmeans, noise(20_000_000, 6), 9, refine=False, max_iter=2),
    "very many rows": lambda: partial(cd.kmeans, endless(100_000_000, 2), 2, max_iter=1),
    "one column": lambda: partial(cd.kmeans, noise(2_000_000, 1, "f8"), 8),
    "large centres": lambda: partial(
        cd.kmeans, (X := noise(12_000, 4000)), 10_000, init=X[:10_000], max_iter=1
    ),
    "huge k": lambda: partial(cd.kmeans, noise(60_000, 16), 20_000, max_iter=2),
    "sparse": lambda: partial(cd.kmeans, thin(50_000, 200_000, 30), 200, max_iter=2),
    "sparse columns": lambda: partial(cd.kmeans, thin(1_000_000, 5000, 20).tocsc(), 4, max_iter=2),
    "sparse coordinates": lambda: labelling(thin(1_000_000, 5000, 30).tocsc().tocoo()),
    "sparse, unsorted": lambda: labelling(jumbled(thin(1_000_000, 5000, 30))),
    "sparse, unsorted and copied": lambda: partial(
        cd.update, jumbled(thin(2, 4_000_000, 4_000_000)), [0, 1], 2
    ),
    "sparse, long unsorted rows": lambda: labelling(jumbled(thin(2, 4_000_000, 4_000_000))),
    "sparse, very many rows": lambda: labelling(sparse.csc_array((100_000_000, 50))),
    "pca, square": lambda: partial(cd.pca, noise(2500, 2500, "f8")),
    "pca, wide": lambda: partial(cd.pca, noise(300, 200_000)),
    "pca, iterated": lambda: partial(cd.pca, thin(200_000, 30_000, 10), 20),
}


def longest_deafness(call, patience):
    """The most CPU time that passes without a signal being handled. After `patience` the call is interrupted.

    Unlike the clock, CPU time does not depend on what else the machine is doing.
    """
    heard, start = [time.thread_time()], time.process_time()

    def listen(*_):
        heard.append(time.thread_time())
        if time.process_time() - start > patience:
            raise KeyboardInterrupt
        signal.setitimer(signal.ITIMER_REAL, 0.01)

    previous = signal.signal(signal.SIGALRM, listen)
    try:
        listen()
        with contextlib.suppress(KeyboardInterrupt):
            call(n_threads=1)
            patience = np.inf
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, previous)
    return np.diff([*heard, time.thread_time()]).max()


needs_timer = pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs interval timers")


@needs_timer
@pytest.mark.parametrize("patience", [0.4, pytest.param(4, marks=pytest.mark.slow)])
@pytest.mark.parametrize("name", LONG_CALLS)
def test_ctrl_c_lands_within_a_fifth_of_a_second(name, patience):
    seconds = longest_deafness(LONG_CALLS[name](), patience)
    assert seconds < 0.2


@needs_timer
@pytest.mark.slow
@pytest.mark.parametrize("name", WHOLE_CALLS)
def test_no_phase_of_a_large_call_is_deaf(name):
    seconds = longest_deafness(WHOLE_CALLS[name](), 20)
    assert seconds < 0.2


@pytest.mark.parametrize("name", ["seeding", "restarts", "assign", "update", "transform", "pca, tall"])
def test_another_thread_runs_during_a_call_and_can_interrupt_it(name):
    X, call, over = noise(5000, 20), LONG_CALLS[name](), threading.Event()
    expected = cd.kmeans(X, 8, random_state=0, n_threads=3).centers

    def interrupt():
        # Each wait gives up the GIL and must get it back.
        if not any(over.wait(0.003) for _ in range(40)):
            signal.raise_signal(signal.SIGINT)

    threading.Thread(target=interrupt).start()
    try:
        with pytest.raises(KeyboardInterrupt):
            call(n_threads=3)
    finally:
        over.set()
    assert_array_equal(cd.kmeans(X, 8, random_state=0, n_threads=3).centers, expected)
