"""Rows into a model's components, and back."""

from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from .. import _kernels
from .._input import thread_count
from .._kernels.rows import Rows
from .._scaling import Array
from .centring import NEAR
from .matrices import SLAB, gram, multiply, spans
from .scatter import mostly_empty

if TYPE_CHECKING:
    from .result import PCAResult

Mapping: TypeAlias = tuple[Array | None, Array | None, Array | None]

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
    rows: Rows, mapping: Mapping, matrix: Array, threads: int, single: bool = False, **options: Any
) -> NDArray[np.floating[Any]]:
    out = np.empty((rows.n, matrix.shape[1]), rows.dtype)
    if not _kernels.pca.project(rows, mapping, matrix, out, threads, single=single, **options):
        _kernels.pca.project(rows, mapping, matrix, out, threads, **options)
    return out


def _vectors(model: "PCAResult") -> tuple[Array, Array, Array]:
    """The mean, scale and components as the kernels read them, whatever users have put in the fields."""
    mean, scale = np.ascontiguousarray(model.mean, np.float64), np.ascontiguousarray(model.scale, np.float64)
    components = np.asarray(model.components, np.float64)
    if not mean.shape == scale.shape == components.shape[1:]:
        raise ValueError("the model's mean, scale and components differ in width")
    return mean, scale, components


def transform_rows(model: "PCAResult", rows: Rows, n_threads: int | None) -> NDArray[np.floating[Any]]:
    """The scores of open rows that have the model's width."""
    mean, scale, components = _vectors(model)
    stretch = None if model.whitening is None else np.ascontiguousarray(model.whitening, np.float64)
    gain, threads, variances = 1 / scale, _threads(model, rows, n_threads), model.explained_variance
    if rows.sparse:
        # Taking a far mean out afterwards would cost digits. A column with no gaps can be shifted as stored.
        far = abs(mean * gain) > 1e4 * max(variances[-1], 1e-8 * variances[0]) ** 0.5
        if far.any():
            gaps = np.count_nonzero(far[rows.source.indices[: rows.source.nnz]]) < rows.n * far.sum()
            split = mean * far, mean * ~far, gain
            return _project(rows, split, components.T, threads, stretch=stretch, densify=bool(gaps))
    # Near the origin the mean can come out afterwards, and the tiles read the input where it lies.
    near = rows.sparse or (rows.n > 256 and abs(mean * gain).max() <= (NEAR * variances[-1]) ** 0.5)
    mapping = (None, mean, gain) if near else (mean, None, gain)
    single, r = _single_components(model, rows), len(components)
    if single == r or (single - 3 * (r - single)) * rows.d < SECOND_READ:
        return _project(rows, mapping, components.T, threads, single == r, stretch=stretch)
    # The last few, such as those beyond the rank, are taken again in float64.
    scores = _project(rows, mapping, components.T, threads, True, stretch=stretch)
    last = components[single:] * (1 if stretch is None else stretch[single:, None])
    for first, count in spans(rows.n, 4 * SLAB // len(last) + 1):
        faint = np.empty((count, len(last)), np.float32)
        _kernels.pca.project(rows, mapping, last.T, faint, threads, first=first)
        scores[first : first + count, single:] = faint
    return scores


def restore_rows(model: "PCAResult", scores: Rows, n_threads: int | None) -> NDArray[np.floating[Any]]:
    """The rows, in the user's units, that open scores stand for."""
    mean, scale, components = _vectors(model)
    mapping = None, None, None if model.whitening is None else np.sqrt(model.explained_variance, dtype=float)
    single = _single_components(model, scores) == len(components)
    threads = _threads(model, scores, n_threads)
    return _project(scores, mapping, components, threads, single, added=mean, stretch=scale)


def _sparse_errors(
    rows: Rows, mean: Array, scale: Array, components: Array, kept: Array, units: Array, threads: int
) -> Array:
    """What the `residuals` kernel gives, from the stored entries alone.

    With c = (x - mean) · units and B = components · scale · units, |c - z·B|² = |c|² - 2·z·(B·c) + z·B·Bᵀ·z.
    """
    r, gain, weights = len(components), 1 / scale, units * units
    overlaps = gram(components, threads, weights * scale * scale)
    pull, errors = weights * scale, np.empty(rows.n)
    same, weighted_mean = np.array_equal(pull, gain), weights * mean
    mean_size = np.einsum("i,i", weighted_mean, mean)
    for first, count in spans(rows.n, 8 * SLAB // (3 * r + 3 * (rows.source.nnz // rows.n) + 8) + 1):
        scores = along = np.empty((count, r))
        _kernels.pca.project(rows, (None, mean, gain), components.T, scores, threads, None, kept, first=first)
        if not same:
            along = np.empty((count, r))
            _kernels.pca.project(rows, (None, mean, pull), components.T, along, threads, first=first)
        change = np.einsum("ij,ij->i", multiply(scores, overlaps, threads) - 2 * along, scores)
        block = rows.source[first : first + count].astype(np.float64, copy=False)
        size = block.power(2) @ weights + mean_size
        part = size - 2 * (block @ weighted_mean) + change
        # Where the terms cancel, take the differences themselves.
        doubtful = np.flatnonzero(part < 1e-6 * (size + abs(change)))
        if len(doubtful):
            few = Rows(block[doubtful])
            part[doubtful] = _kernels.pca.residuals(few, mean, scale, components, kept, units, threads)
        errors[first : first + count] = part
    return errors


def reconstruction_errors(
    model: "PCAResult", rows: Rows, n_threads: int | None, scaled: bool = False
) -> Array:
    """The squared distance from each open row to its reconstruction, in the user's units or `scaled` ones."""
    mean, scale, components = _vectors(model)
    kept = np.ones(len(components)) if model.whitening is None else (model.whitening != 0).astype(np.float64)
    units = 1 / scale if scaled else np.ones(rows.d)
    errors = _sparse_errors if mostly_empty(rows) else _kernels.pca.residuals
    return errors(rows, mean, scale, components, kept, units, _threads(model, rows, n_threads))
