"""The bound on working memory, failed allocations and leaks."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from processes import linux_only, python
from scipy import sparse

import centroidal as cd

pytestmark = linux_only
slow = pytest.mark.slow


def status(field):
    return 1024 * int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1])


def working_memory(call):
    """The most resident memory that a call adds, beyond the arrays it returns."""
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    before = status("VmRSS")
    result = call()
    parts = [result] if isinstance(result, np.ndarray) else vars(result).values()
    return status("VmHWM") - before - sum(getattr(part, "nbytes", 0) for part in parts)


def mapped(X, folder):
    np.save(folder / "rows.npy", X)
    rows = np.load(folder / "rows.npy", mmap_mode="r")
    rows.max()  # the file's own pages are not working memory
    return rows, 0


def mixed_columns(X):
    return {f"c{j}": X[:, j].astype("f4" if j == 0 else "u1") for j in range(X.shape[1])}


def thinned(X, kind):
    rows = kind(np.where(X < 20, X, 0))
    return rows, rows.data.nbytes + rows.indices.nbytes + rows.indptr.nbytes


# Each gives the container, and the input size that the bound allows on top.
CONTAINERS = {
    "uint8": lambda X, _: (X, X.nbytes),
    "Fortran float16": lambda X, _: (X.astype("f2", order="F"), 2 * X.nbytes),
    "strided float32": lambda X, _: (X.astype("f4")[::-1, ::-1], 4 * X.nbytes),
    "Fortran float64": lambda X, _: (X.astype("f8", order="F"), 8 * X.nbytes),
    "pandas": lambda X, _: (pd.DataFrame(mixed_columns(X)), X.nbytes + 3 * len(X)),
    "polars": lambda X, _: (pl.DataFrame(mixed_columns(X)), X.nbytes + 3 * len(X)),
    "csr": lambda X, _: thinned(X, sparse.csr_array),
    "csc": lambda X, _: thinned(X, sparse.csc_array),
    "memory map": mapped,
}


@pytest.mark.parametrize(
    ("container", "n", "d"),
    [
        ("uint8", 500_000, 100),
        ("pandas", 500_000, 100),
        *[pytest.param(container, 1_000_000, 128, marks=slow) for container in CONTAINERS],
        *[pytest.param(container, 20_000_000, 3, marks=slow) for container in ("uint8", "memory map")],
        *[pytest.param(container, 15_000_000, 10, marks=slow) for container in ("uint8", "memory map")],
        *[pytest.param(container, 400, 250_000, marks=slow) for container in ("uint8", "memory map")],
    ],
)
def test_working_memory_is_bounded(container, n, d, tmp_path):
    """Converting any of the small dtypes whole to float64 would break the bound."""
    values = np.random.default_rng(0).integers(256, size=(n, d), dtype="u1")
    values[::2, :2] //= 16
    X, size = CONTAINERS[container](values, tmp_path)
    weights, fit, model = np.ones(n), cd.kmeans(values[:50], 4), cd.pca(values[:50], 1)
    calls = {
        "kmeans": lambda: cd.kmeans(X, 16, max_iter=2),
        "scaled": lambda: cd.kmeans(
            X, 8, max_iter=2, refine=False, n_init=2, scale=True, sample_weight=weights
        ),
        "predict": lambda: fit.predict(X),
        "transform": lambda: fit.transform(X),
        "pca": lambda: cd.pca(X, 1, scale=True),
        "pca transform": lambda: model.transform(X),
    }
    used = {name: working_memory(call) for name, call in calls.items()}
    assert max(used.values()) <= size + 32 * n + 256e6, used


def test_a_result_too_large_for_any_machine():
    rows = np.broadcast_to(np.arange(20.0), (2**50, 20))
    for call in (lambda: cd.kmeans(rows, 2, refine=False), lambda: cd.assign(rows, rows[:2])):
        with pytest.raises(MemoryError):
            call()


@pytest.mark.parametrize(
    "call",
    [
        "cd.kmeans(X, 20, max_iter=2, random_state=0, n_threads=2).centers",
        "cd.kmeans(X[:, :3], 20, init=np.zeros((20, 3)), max_iter=2, n_threads=2).centers",
        "cd.kmeans(X[:2000], 9, n_init=4, random_state=0, n_threads=2).transform(X)",
        "cd.pca(X, 5, n_threads=2).transform(X)",
    ],
)
def test_running_out_of_memory_at_any_point(call):
    """The address space grows in small steps, so that one allocation after another is the one to fail."""
    refusals = python(
        f"""
        import itertools, resource, numpy as np, psutil, centroidal as cd
        X = np.random.default_rng(0).normal(size=(40_000, 20))
        expected, process = {call}, psutil.Process()
        _, ceiling = resource.getrlimit(resource.RLIMIT_AS)
        plugs, before = [], process.memory_info().vms
        while process.memory_info().vms < before + 2**21:  # fill the holes that imports left in the heap
            plugs += [bytes(8000) for _ in range(50)]
        for refusals in itertools.count():
            resource.setrlimit(resource.RLIMIT_AS, (process.memory_info().vms + 30_000 * refusals, ceiling))
            try:
                found = {call}
                break
            except MemoryError:
                pass
            finally:
                resource.setrlimit(resource.RLIMIT_AS, (ceiling, ceiling))
        assert np.array_equal(found, expected)
        print(refusals)
        """,
        MALLOC_MMAP_THRESHOLD_="16384",  # or the heap would keep what the first call freed
    )
    assert int(refusals) > 10


def test_ten_thousand_fits_leak_nothing():
    growth = python("""
        import gc, sys, numpy as np, psutil, scipy.sparse, centroidal as cd
        X = np.random.default_rng(0).normal(size=(150, 20))
        thin, spoilt = scipy.sparse.csr_array(X * (X > 1.7)), np.where(X > 3, np.nan, X)

        def fit(rounds):
            for _ in range(rounds):
                cd.kmeans(X, 4, n_init=2, refine=False, n_threads=3).transform(X)
                cd.kmeans(X[:, :2], 3, scale=True, sample_weight=X[:, 2] ** 2)
                cd.kmeans(thin, 3, metric="cosine", refine=False)
                cd.pca(X, 2, n_threads=3).transform(X)
                try:
                    cd.kmeans(spoilt, 3)
                except ValueError:
                    pass
            gc.collect()
            process = psutil.Process()
            resident, threads = process.memory_info().rss, process.num_threads()
            return np.array([resident, sys.getallocatedblocks(), threads, sys.getrefcount(X)])

        settled = fit(200)
        print(*fit(2500) - settled)
    """)
    resident, objects, threads, references = map(int, growth.split())
    assert resident < 500_000  # the smallest working array, lost once a round, would exceed this
    assert objects < 500
    assert (threads, references) == (0, 0)


def test_empty_columns_take_no_working_memory():
    rng = np.random.default_rng(0)
    columns = rng.choice(2**21, 5000)[rng.integers(5000, size=100_000)]
    X = sparse.csr_array((rng.random(100_000), (np.arange(100_000) // 10, columns)), (10_000, 2**21))
    assert working_memory(lambda: cd.kmeans(X, 20, max_iter=2)) <= 256e6
