"""Plain float64 answers to judge results by, and a disk cache for the slow ones."""

import hashlib
from collections.abc import Callable, Iterator
from pathlib import Path
from tempfile import NamedTemporaryFile

import numpy as np
from scipy import sparse

from .data import Matrix, distinct_rows, result_type

BLOCK_ELEMENTS = 1 << 19


class Cache:
    """Arrays on disk, keyed by the contents of one matrix and by a name."""

    def __init__(self, folder: Path, X: Matrix) -> None:
        digest = hashlib.sha256(f"{X.shape} {X.dtype}".encode())
        for part in (X.data, X.indices, X.indptr) if sparse.issparse(X) else (X,):
            digest.update(np.ascontiguousarray(part))
        self.folder = folder / digest.hexdigest()[:20]

    def get(self, name: str, compute: Callable[[], np.ndarray | float]) -> np.ndarray:
        path = self.folder / f"{name}.npy"
        if not path.exists():
            value = compute()
            self.folder.mkdir(parents=True, exist_ok=True)
            with NamedTemporaryFile(dir=self.folder, delete=False) as file:
                np.save(file, value)
            Path(file.name).replace(path)
        return np.load(path)


def _blocks(X: Matrix, k: int) -> Iterator[tuple[slice, Matrix]]:
    step = 1 << 15 if sparse.issparse(X) else max(256, BLOCK_ELEMENTS // max(X.shape[1], k))
    for start in range(0, X.shape[0], step):
        rows = slice(start, start + step)
        yield rows, X[rows].astype(np.float64, copy=False)


def _squares(X: Matrix) -> np.ndarray:
    return np.asarray(X.power(2).sum(axis=1)).ravel() if sparse.issparse(X) else np.einsum("ij,ij->i", X, X)


def nearest(X: Matrix, centers: np.ndarray) -> np.ndarray:
    """Label rows by a matrix product, settling close calls on dense data by direct differences."""
    centers = centers.astype(np.float64)
    shift = 0 if sparse.issparse(X) else centers.mean(axis=0)
    norms, factors = _squares(centers - shift), np.ascontiguousarray(-2 * (centers - shift).T)
    labels = np.empty(X.shape[0], np.int64)
    for rows, block in _blocks(X, len(centers)):
        shifted = block - shift
        scores = shifted @ factors
        scores += norms
        labels[rows] = scores.argmin(axis=1)
        if sparse.issparse(X):
            continue
        rounding = 1e-15 * (X.shape[1] + 8) * (_squares(shifted) + norms.max())
        close = scores <= (scores[np.arange(len(scores)), labels[rows]] + rounding)[:, None]
        if np.count_nonzero(close) > len(close):
            row, center = np.divmod(np.flatnonzero(close), len(centers))
            tied = np.bincount(row)[row] > 1
            row, center = row[tied], center[tied]
            scores[row] = np.inf
            scores[row, center] = _squares(block[row] - centers[center])
            labels[rows][row] = scores[row].argmin(axis=1)
    return labels


def distances(X: Matrix, centers: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Squared distance from each row to the centre that its label names."""
    centers = centers.astype(np.float64)
    result = np.empty(X.shape[0])
    for rows, block in _blocks(X, 1):
        if sparse.issparse(X):
            products = (block @ centers.T)[np.arange(block.shape[0]), labels[rows]]
            result[rows] = _squares(block) - 2 * products + _squares(centers)[labels[rows]]
        else:
            result[rows] = _squares(block - centers[labels[rows]])
    return result


def inertia(X: Matrix, centers: np.ndarray) -> float:
    return float(distances(X, centers, nearest(X, centers)).sum())


def count_wrong(X: Matrix, centers: np.ndarray, labels: np.ndarray, right: np.ndarray) -> int:
    """Count labels that are farther than the right ones by more than float64 summation can explain."""
    rows = np.flatnonzero(labels != right)
    given, least = (distances(X[rows], centers, choice[rows]) for choice in (labels, right))
    return int(np.count_nonzero(given > least * (1 + 1e-13)))


def unit_rows(X: np.ndarray) -> np.ndarray:
    lengths = np.sqrt(_squares(X.astype(np.float64)))[:, None]
    return X / np.where(lengths > 0, lengths, 1)


def lloyd(X: Matrix, centers: np.ndarray, iterations: int, spherical: bool = False) -> np.ndarray:
    """Textbook Lloyd steps. Empty clusters take the distinct rows farthest from their own mean."""
    dtype, (n, _), k = result_type(X), X.shape, len(centers)
    X = X.astype(np.float64)
    for _ in range(iterations):
        labels = nearest(X, centers)
        sums = sparse.csc_matrix((np.ones(n), labels, np.arange(n + 1)), shape=(k, n)) @ X
        sizes = np.bincount(labels, minlength=k)[:, None]
        means = (sums.toarray() if sparse.issparse(sums) else sums) / np.maximum(sizes, 1)
        means = np.where(sizes > 0, unit_rows(means) if spherical else means, centers).astype(dtype)
        if (empty := np.flatnonzero(sizes == 0)).size:
            gaps = distances(X, means, labels)
            rows = distinct_rows(X, empty.size, np.argsort(-gaps, kind="stable")[: np.count_nonzero(gaps)])
            means[empty[: len(rows)]] = rows
        if np.array_equal(means, centers):
            break
        centers = means
    return centers
