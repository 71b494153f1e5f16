"""Rows into a model's components, and back."""

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from .. import _kernels
from .._input import thread_count
from .._kernels.rows import Rows
from .._scaling import Array
from .centring import NEAR
from .matrices import SLAB, gram, multiply, spans

if TYPE_CHECKING:
    from .result import PCAResult

# In float32 a score's error is about 1e-7 of the deviations of the columns that it draws on. Up to this ratio
# of their variance to its own, that is small.
SINGLE_VARIANCE_RATIO = 1e5
# Multiplications for each row that float32 must halve to pay for reading the row twice.
SECOND_READ = 5000


def _threads(model: "PCAResult", rows: Rows, n_threads: int | None) -> int:
    return thread_count(n_threads, rows.n * max(model.components.size, 32) / 8)


def _single_components(model: "PCAResult", rows: Rows) -> int:
    """For how many leading components float32 products pay, are accurate and are far from underflow."""
    variances, components = model.explained_variance, model.components
    if not rows.single or rows.sparse or components.size <= 64 or rows.n < 16:
        return 0
    if not (variances[0] < 1e20 and model.scale.min() > 1e-10 and model.scale.max() < 1e10):
        return 0
    if max(variances[0], 1e-15) < SINGLE_VARIANCE_RATIO * variances[-1]:
        return len(variances)
    columns = np.einsum("ij,ij,i->j", components, components, variances) + variances[-1]
    drawn = np.einsum("ij,ij,j->i", components, components, columns)
    return int(np.logical_and.accumulate(np.maximum(drawn, 1e-15) < SINGLE_VARIANCE_RATIO * variances).sum())


def _project(
    rows: Rows,
    mapping: tuple[Array | None, Array | None, Array | None],
    matrix: Array,
    added: Array | None,
    single: bool,
    threads: int,
    densify: bool = False,
) -> NDArray[np.floating[Any]]:
    out = np.empty((rows.n, matrix.shape[1]), rows.dtype)
    if not _kernels.pca.project(rows, mapping, matrix, out, threads, added, single, densify=densify):
        _kernels.pca.project(rows, mapping, matrix, out, threads, added)
    return out


def _vectors(model: "PCAResult") -> tuple[Array, Array, Array]:
    """The mean, scale and components as the kernels read them, whatever users have put in the fields."""
    mean, scale = np.ascontiguousarray(model.mean, np.float64), np.ascontiguousarray(model.scale, np.float64)
    components = np.asarray(model.components, np.float64)
    if not mean.shape == scale.shape == components.shape[1:]:
        raise ValueError("the model's mean, scale and components differ in width")
    return mean, scale, components


def transform_rows(model: "PCAResult", rows: Rows, n_threads: int | None = None) -> NDArray[np.floating[Any]]:
    """The scores of open rows that have the model's width."""
    mean, scale, matrix = _vectors(model)
    if model.whitening is not None:
        matrix = matrix * model.whitening[:, None]
    gain, threads = 1 / scale, _threads(model, rows, n_threads)
    if rows.sparse:
        # Taking a far mean out afterwards would cost digits. A column with no gaps can be shifted as stored.
        variances = model.explained_variance
        far = abs(mean * gain) > 1e4 * max(variances[-1], 1e-8 * variances[0]) ** 0.5
        if far.any():
            gaps = np.count_nonzero(far[rows.source.indices[: rows.source.nnz]]) < rows.n * far.sum()
            return _project(rows, (mean * far, mean * ~far, gain), matrix.T, None, False, threads, bool(gaps))
    # Near the origin the mean can come out afterwards, and the tiles read the input where it lies.
    near = rows.n > 256 and abs(mean * gain).max() <= (NEAR * model.explained_variance[-1]) ** 0.5
    mapping = (None, mean, gain) if near or rows.sparse else (mean, None, gain)
    single, r = _single_components(model, rows), len(matrix)
    if single == r or (single - 3 * (r - single)) * rows.d < SECOND_READ:
        return _project(rows, mapping, matrix.T, None, single == r, threads)
    # The last few, such as those beyond the rank, are taken again in float64.
    scores = _project(rows, mapping, matrix.T, None, True, threads)
    for first, count in spans(rows.n, 4 * SLAB // (r - single) + 1):
        faint = np.empty((count, r - single), np.float32)
        _kernels.pca.project(rows, mapping, matrix[single:].T, faint, threads, first=first)
        scores[first : first + count, single:] = faint
    return scores


def restore_rows(model: "PCAResult", scores: Rows, n_threads: int | None = None) -> NDArray[np.floating[Any]]:
    """The rows, in the user's units, that open scores stand for."""
    mean, scale, components = _vectors(model)
    mapping = None, None, None if model.whitening is None else np.sqrt(model.explained_variance, dtype=float)
    single = _single_components(model, scores) == len(components)
    return _project(scores, mapping, components * scale, mean, single, _threads(model, scores, n_threads))


def _sparse_errors(rows: Rows, mean: Array, forward: Array, back: Array, threads: int) -> Array:
    """|c - z·B|² = |c|² - 2·z·(B·c) + z·B·Bᵀ·z for c = x - mean, which visits only the stored entries."""
    r = len(back)
    both = np.vstack([forward, back, mean]).T
    offset = -np.einsum("ji,j->i", both, mean)
    overlaps, errors = gram(back, threads), np.empty(rows.n)
    for first, count in spans(rows.n, max(4 * SLAB // (2 * r + 1 + rows.source.nnz // rows.n), 1)):
        found = np.empty((count, 2 * r + 1))
        _kernels.pca.project(rows, None, both, found, threads, offset, first=first)
        block, scores = rows.source[first : first + count].astype(np.float64), found[:, :r]
        size = np.asarray(block.multiply(block).sum(axis=1)).ravel()
        change = np.einsum("ij,ij->i", multiply(scores, overlaps, threads) - 2 * found[:, r:-1], scores)
        part = size + offset[-1] - 2 * found[:, -1] + change
        # Where the terms cancel, take the differences themselves.
        doubtful = np.flatnonzero(part < 1e-6 * (size - offset[-1] + abs(change)))
        if len(doubtful):
            part[doubtful] = _kernels.pca.residuals(Rows(block[doubtful]), mean, forward.T, back, threads)
        errors[first : first + count] = part
    return errors


def reconstruction_errors(model: "PCAResult", rows: Rows, n_threads: int | None = None) -> Array:
    """The squared distance from each open row to its reconstruction, in the user's units."""
    mean, scale, components = _vectors(model)
    forward, back = components / scale, components * scale
    if model.whitening is not None:
        forward[model.whitening == 0] = 0
    threads = _threads(model, rows, n_threads)
    if rows.sparse and rows.source.nnz * 10 < rows.n * rows.d:
        return _sparse_errors(rows, mean, forward, back, threads)
    return _kernels.pca.residuals(rows, mean, forward.T, back, threads)
