"""Data sets: files in a folder, data that comes in packages, and generated data."""

import gzip
from functools import lru_cache
from pathlib import Path

import numpy as np
from scipy import sparse

Matrix = np.ndarray | sparse.csr_matrix

# Where Debian's dataset-fashion-mnist installs its files.
FASHION = Path("/usr/share/datasets/fashion-mnist")
PACKAGED = ("china", "digits", "iris", *(["fashion"] if FASHION.is_dir() else []))
DENSE_KINDS = ("uniform", "gaussian", "blobs", "low-rank", "heavy-tailed", "offset", "repeats")


def read(path: Path) -> Matrix:
    """Read a file of `scipy.sparse.save_npz`, or an .npz with a matrix called X."""
    with np.load(path) as file:
        if "indptr" in file:
            return sparse.csr_matrix(sparse.load_npz(path))
        if "X" not in file or file["X"].ndim != 2:
            raise ValueError(f"{path} holds neither a 2-D array called X nor a sparse matrix")
        return file["X"]


@lru_cache
def load(source: str | Path) -> Matrix:
    """Load a file, or one of `PACKAGED`."""
    if isinstance(source, Path):
        return read(source)
    if source == "fashion":
        parts = [
            gzip.decompress((FASHION / f"{part}-images-idx3-ubyte.gz").read_bytes())[16:]
            for part in ("train", "t10k")
        ]
        return np.frombuffer(b"".join(parts), np.uint8).reshape(-1, 784)
    from sklearn import datasets

    if source == "china":
        return datasets.load_sample_image("china.jpg").reshape(-1, 3)
    return {"digits": datasets.load_digits, "iris": datasets.load_iris}[source]().data


def generate(kind: str, n: int, d: int, dtype: str, seed: int = 0) -> Matrix:
    """Make data of one of `DENSE_KINDS`, or sparse word counts for the kind "words"."""
    rng = np.random.default_rng([seed, n, d])
    if kind == "words":
        rows = np.repeat(np.arange(n), 30)
        topics = rng.integers(d, size=40)[rows % 40]
        columns = (topics + rng.zipf(1.3, rows.size)) % d
        return sparse.csr_matrix((np.ones(rows.size, dtype), (rows, columns)), shape=(n, d))
    X = rng.random((n, d)) if kind == "uniform" else rng.standard_normal((n, d))
    if kind in ("blobs", "offset"):
        centers = rng.normal(0, 3, (rng.integers(3, 60), d))
        X += centers[rng.integers(len(centers), size=n)] + (1000 if kind == "offset" else 0)
    elif kind == "low-rank":
        rank = min(d, 12)
        X = 0.05 * X + (X[:, :rank] / np.arange(1, rank + 1)) @ rng.standard_normal((rank, d))
    elif kind == "heavy-tailed":
        X *= rng.lognormal(0, 1, (n, 1)) * rng.lognormal(0, 1, d)
    elif kind == "repeats":
        X = X[rng.integers(n // 2, size=n)]
    if np.issubdtype(dtype, np.integer):
        X = np.rint((X - X.min()) / np.ptp(X) * min(np.iinfo(dtype).max, 10**6))
    return X.astype(dtype, copy=False)


def arrange(X: Matrix, order: str) -> Matrix:
    """Lay the same values out in "C", "F" or "strided" order."""
    if order == "strided":
        return np.repeat(X, 2, axis=1)[:, ::2]
    return X if sparse.issparse(X) else np.asarray(X, order=order)


def result_type(X: Matrix) -> type:
    """The type of the centres that belong to X."""
    return np.float32 if X.dtype == np.float32 else np.float64


def distinct_rows(X: Matrix, k: int, order: np.ndarray | None = None) -> np.ndarray:
    """The first k rows that differ in value, or all there are; by default in random order."""
    found: dict[bytes, np.ndarray] = {}
    for index in np.random.default_rng(0).permutation(X.shape[0]) if order is None else order:
        row = X[index].toarray()[0] if sparse.issparse(X) else X[index]
        found[row.tobytes()] = row
        if len(found) == k:
            break
    return np.array(list(found.values()), dtype=result_type(X)).reshape(-1, X.shape[1])
