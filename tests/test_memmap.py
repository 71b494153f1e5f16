import os
import subprocess
import sys
import textwrap

import numpy as np
import pytest
from chunkings import blobs
from numpy.testing import assert_allclose, assert_array_equal

import centroidal as cd
from centroidal import _input

DTYPES = ["f8", "f4", "f2", "g", "?", "i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", ">f4", ">i2"]
linux = pytest.mark.skipif(sys.platform != "linux", reason="only Linux counts private memory in RLIMIT_DATA")


def mapped(X, path, order="C", offset=0):
    np.memmap(path, X.dtype, "w+", offset, X.shape, order)[:] = X
    return np.memmap(path, X.dtype, "r", offset, X.shape, order)


def assert_equal_fits(found, expected):
    assert_array_equal(found.centers, expected.centers, strict=True)
    assert_array_equal(found.labels, expected.labels, strict=True)
    assert (found.inertia, found.n_iter) == (expected.inertia, expected.n_iter)


def assert_equal_results(file, X):
    weights = np.arange(len(X)) % 3
    for options in (
        {},
        {"init": X[:4]},
        {"refine": False, "n_init": 2},
        {"sample_weight": weights},
        {"scale": True},
    ):
        found, expected = (cd.kmeans(A, 4, random_state=0, empty="drop", **options) for A in (file, X))
        assert_equal_fits(found, expected)
    assert_array_equal(found.predict(file), found.labels)
    assert_array_equal(found.transform(file), found.transform(X), strict=True)
    assert_array_equal(*(cd.elbow(A, [2, 3], random_state=0, empty="drop").inertias for A in (file, X)))
    found, expected = cd.pca(file, 2), cd.pca(X, 2)
    assert_allclose(found.explained_variance, expected.explained_variance, rtol=1e-8)
    assert_allclose(found.components, expected.components, atol=1e-6)
    assert found.transform(file).dtype == found.transform(X).dtype
    assert_allclose(found.transform(file), found.transform(X), rtol=1e-6, atol=1e-6)


@pytest.mark.parametrize("d", [3, 40])
@pytest.mark.parametrize("dtype", DTYPES)
def test_every_type_gives_the_results_in_memory(tmp_path, dtype, d):
    X = blobs(5000, d, dtype="u1") // 2
    X = (X > 64 if dtype == "?" else X).astype(dtype)
    assert_equal_results(mapped(X, tmp_path / "X"), X)


@pytest.mark.parametrize("d", [3, 100])
@pytest.mark.parametrize(("dtype", "order", "offset"), [("f4", "F", 0), ("f4", "C", 3), ("f8", "F", 5)])
def test_layouts_and_odd_headers(tmp_path, dtype, order, offset, d):
    X = np.asarray(blobs(3000, d, dtype=dtype), order=order)
    assert_equal_results(mapped(X, tmp_path / "X", order, offset), X)


def test_views_of_a_file_are_known_to_be_on_disk(tmp_path):
    np.save(tmp_path / "X.npy", np.ones((10, 4)))
    file = np.load(tmp_path / "X.npy", mmap_mode="r")
    for view in (file, file[2:, ::2], file[:, 0], file.T, np.asarray(file)):
        assert _input.open_rows(view).nbytes == 0
    assert _input.open_rows(file + 0).nbytes == file.nbytes


@pytest.mark.slow
@pytest.mark.parametrize(("n", "d", "k"), [(200_000, 256, 200), (25_000_000, 2, 20)])
def test_results_are_equal_where_a_file_gets_fewer_caches(tmp_path, n, d, k):
    X = np.random.default_rng(0).random((n, d), "f4")
    found, expected = (cd.kmeans(A, k, random_state=0, max_iter=2) for A in (mapped(X, tmp_path / "X"), X))
    assert_array_equal(found.centers, expected.centers)


def repeated_file(path, block, copies):
    with path.open("wb") as file:
        for _ in range(copies):
            block.tofile(file)


def run_capped(path, block, script):
    """Run `script` on the map `X` in a new process. `cap(size)` limits its private memory."""
    prelude = f"""
        import resource, numpy as np, psutil, centroidal as cd
        from numpy.testing import assert_allclose, assert_array_equal

        def cap(size):
            resource.setrlimit(resource.RLIMIT_DATA, (int(size), resource.RLIM_INFINITY))

        X = np.memmap({str(path)!r}, {block.dtype.str!r}, "r").reshape(-1, {block.shape[1]})
        block, n = np.array(X[:{len(block)}]), len(X)
    """
    code = textwrap.dedent(prelude) + textwrap.dedent(script)
    # Every thread's stack counts as private memory, so their number is fixed.
    threads = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"], "2")
    try:
        subprocess.run([sys.executable, "-c", code], check=True, env=os.environ | threads)
    finally:
        path.unlink()


@linux
@pytest.mark.parametrize(
    ("n", "d", "dtype"),
    [
        (140_000, 1024, "u1"),
        pytest.param(40_000_000, 2, "f4", marks=pytest.mark.slow),
        pytest.param(20_000_000, 12, "u1", marks=pytest.mark.slow),
    ],
)
def test_private_memory_stays_within_the_allowance(tmp_path, n, d, dtype):
    block = blobs(10_000, d, 8, dtype, spread=5)
    repeated_file(tmp_path / "X", block, n // len(block))
    script = """
        weights, options = np.ones(n), {"max_iter": 2, "random_state": 0}
        fit, model = cd.kmeans(block, 8), cd.pca(block, 2)
        used = psutil.Process().memory_info().data
        for result_bytes, call in [
            (4, lambda: cd.kmeans(X, 8, **options)),
            (4, lambda: cd.kmeans(X, 8, init=fit.centers, **options)),
            (4, lambda: cd.kmeans(X, 8, sample_weight=weights, scale=True, n_init=2, **options)),
            (8, lambda: cd.elbow(X, [2], **options)),
            (0, lambda: cd.pca(X, 2)),
            (4, lambda: fit.predict(X)),
            (64, lambda: fit.transform(X)),
            (16, lambda: model.transform(X)),
        ]:
            cap(used + (result_bytes + 32) * n + 256e6)
            call()
    """
    run_capped(tmp_path / "X", block, script)


@linux
@pytest.mark.slow
def test_more_than_two_billion_values_in_a_quarter_of_their_size(tmp_path):
    # The file repeats one block, so its answers are the block's. Only its last rows are a cluster apart.
    block, path = blobs(2**14, 256, 8, "u1", spread=4), tmp_path / "X"
    repeated_file(path, block, 2**9 + 8)
    with path.open("ab") as file:
        np.full((300, 256), 255, "u1").tofile(file)
    script = """
        assert X.size > 2**31
        cap(X.nbytes / 4)
        fit = cd.kmeans(X, 9, random_state=0)
        model = cd.pca(X, 2)
        scores = model.transform(X)
        cap(resource.RLIM_INFINITY)

        copies = n // len(block)
        rows = np.vstack([block, X[-1]]).astype(float)
        counts = np.r_[np.full(len(block), copies), 300]

        def spread_out(values):
            return np.concatenate([values[:-1]] * copies + [values[-1:]] * 300)

        squares = np.array([((rows - center) ** 2).sum(1) for center in fit.centers])
        labels = squares.argmin(0)
        assert_array_equal(fit.labels, spread_out(labels))
        assert_allclose(fit.centers, [np.average(rows, 0, counts * (labels == j)) for j in range(9)], 1e-12)
        assert_allclose(fit.inertia, counts @ squares.min(0), 1e-10)
        assert fit.sizes[-1] == 300
        assert fit.n_iter <= 3
        assert fit.distortion < 1.01 * 256 * 8**2  # the noise alone, so every cluster was found

        values, vectors = np.linalg.eigh(np.cov(rows.T, fweights=counts))
        assert_allclose(model.explained_variance, values[:-3:-1], 1e-8)
        assert_allclose(abs(model.components @ vectors[:, :-3:-1]), np.eye(2), atol=1e-7)
        expected = (rows - np.average(rows, 0, counts)) @ model.components.T
        assert_allclose(scores, spread_out(expected), atol=1e-8)
    """
    run_capped(path, block, script)
