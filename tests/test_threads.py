"""How many threads a call takes, and calls from other threads and forked children."""

import math
import multiprocessing
import os
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import threadpoolctl
from numpy.testing import assert_array_equal
from processes import linux_only, python

import centroidal as cd
from centroidal._runtime import threads

X = np.random.default_rng(0).normal(size=(6000, 24))


def everything(seed, n_threads=3):
    fit = cd.kmeans(
        X[:, : (3, 24)[seed % 2]], 12, n_init=1 + seed % 3, random_state=seed, n_threads=n_threads
    )
    labels = cd.assign(X, X[seed : seed + 40], n_threads=n_threads)
    means = cd.update(X, labels, 40, n_threads=n_threads)
    scores = cd.pca(X, 3, n_threads=3).transform(X, n_threads=n_threads)
    return np.concatenate([part.ravel() for part in (fit.centers, fit.labels, means, scores)])


def test_many_threads_call_at_once():
    expected = [everything(seed, 1) for seed in range(6)]
    with ThreadPoolExecutor(12) as callers:
        for seed, found in enumerate(callers.map(everything, [*range(6)] * 4)):
            assert_array_equal(found, expected[seed % 6])


def test_threads_share_one_model():
    fit = cd.kmeans(X, 30, random_state=0)
    with ThreadPoolExecutor(8) as callers:
        for labels in callers.map(fit.predict, [X] * 64):
            assert_array_equal(labels, fit.labels)


def test_far_more_threads_than_cores():
    assert_array_equal(everything(1, 10**6), everything(1, 1))


@linux_only
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_child_forked_in_the_middle_of_a_call():
    expected = everything(1)
    with ThreadPoolExecutor(1) as background:
        busy = background.submit(cd.kmeans, X, 60, n_init=30, n_threads=3)
        for _ in range(4):
            with multiprocessing.get_context("fork").Pool(1) as child:
                assert_array_equal(child.apply_async(everything, [1]).get(300), expected)
        assert busy.result().converged


@linux_only
@pytest.mark.parametrize(
    "limit",
    [
        "pass",
        "os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])",
        "os.environ['OMP_NUM_THREADS'] = '1'",
        "threadpoolctl.threadpool_limits(1)",
        "threadpoolctl.threadpool_limits(1, user_api='openmp')",
    ],
)
def test_no_worker_starts_under_a_limit_of_one(limit):
    started = python(f"""
        import os, numpy as np, threadpoolctl, centroidal as cd
        X = np.random.default_rng(0).normal(size=(20_000, 20))
        cd.pca(X, n_threads=1)
        {limit}
        before = len(os.listdir("/proc/self/task"))
        cd.kmeans(X, 10).transform(X), cd.pca(X).transform(X)
        print(len(os.listdir("/proc/self/task")) - before)
    """)
    assert (int(started) > 0) == (limit == "pass" and threads.default_threads() > 1)


@pytest.fixture
def eight_cores(monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(8), raising=False)
    monkeypatch.setattr(threads, "_QUOTA", math.inf)
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)


@pytest.mark.parametrize(
    ("value", "expected"), [("3", 3), (" 4,2", 4), ("99", 8), ("0", 8), ("", 8), ("x", 8)]
)
def test_omp_num_threads(eight_cores, monkeypatch, value, expected):
    monkeypatch.setenv("OMP_NUM_THREADS", value)
    assert threads.default_threads() == expected


def test_threadpoolctl_limits_and_restores(eight_cores):
    with threadpoolctl.threadpool_limits(3, "openmp"):
        assert threads.default_threads() == 3
    assert threads.default_threads() == 8


@pytest.mark.parametrize(
    ("membership", "files", "expected"),
    [
        ("0::/", {"cpu.max": "250000 100000\n"}, 3),
        ("0::/", {"cpu.max": "max 100000\n"}, 8),
        ("0::/", {"cpu.max": "5000 100000\n"}, 1),
        ("0::/pod/app", {"pod/cpu.max": "200000 100000\n", "pod/app/cpu.max": "400000 100000\n"}, 2),
        ("0::/not/mounted", {"cpu.max": "400000 100000\n"}, 4),
        (
            "3:cpu:/job\n2:memory:/",
            {"cpu/job/cpu.cfs_quota_us": "200\n", "cpu/job/cpu.cfs_period_us": "50\n"},
            4,
        ),
        ("3:cpu:/", {"cpu/cpu.cfs_quota_us": "-1\n", "cpu/cpu.cfs_period_us": "100000\n"}, 8),
        ("0::/", {}, 8),
    ],
)
def test_cgroup_quota(eight_cores, monkeypatch, tmp_path, membership, files, expected):
    for name, content in {"membership": membership, **files}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(content)
    monkeypatch.setattr(threads, "_QUOTA", threads._cgroup_quota(tmp_path, tmp_path / "membership"))
    assert threads.default_threads() == expected
