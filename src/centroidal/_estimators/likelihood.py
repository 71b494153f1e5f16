"""PCA as a Gaussian model: the kept variances along the components, and one noise variance across the rest.

Tipping and Bishop, "Probabilistic principal component analysis" (1999), and Minka, "Automatic choice of
dimensionality for PCA" (2000).
"""

import math
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from scipy.special import gammaln

from .. import _input, _kernels
from .._pca import PCAResult
from .._scaling import Array

EPSILON = float(np.finfo(np.float64).eps)


def _variances(model: PCAResult, floor: float) -> tuple[Array, float]:
    noise = max(model.noise_variance, floor)
    return np.maximum(model.explained_variance, noise), noise


def _invertible_variances(model: PCAResult) -> tuple[Array, float]:
    """A variance of 0 is raised to rounding level, so rows off the fitted span are just very unlikely."""
    return _variances(model, max(EPSILON**2 * model.explained_variance.max(initial=0), 1e-290))


def _matrix(components: Array, along: Array, across: float, units: Array) -> Array:
    r, d = components.shape
    across = across if r < d else 0.0
    matrix: Array = (components.T * (along - across)) @ components
    matrix.flat[:: d + 1] += across
    matrix *= units
    matrix *= units[:, None]
    return matrix


def covariance(model: PCAResult) -> Array:
    return _matrix(model.components, *_variances(model, 0.0), model.scale)


def precision(model: PCAResult) -> Array:
    kept, noise = _invertible_variances(model)
    return _matrix(model.components, 1 / kept, 1 / noise, 1 / model.scale)


def _scaled_errors(model: PCAResult, X: Any, n_threads: int | None) -> Any:
    """Reconstruction errors in standardised units."""
    if _input.is_lazy(X):
        return _input.lazily(partial(_scaled_errors, model), X, n_threads)
    d = len(model.mean)
    rows = _input.open_matching(X, d, model.feature_names)
    standard = replace(model, mean=model.mean / model.scale, scale=np.ones(d))
    step, errors = max(1, 2**20 // d), np.empty(rows.n)
    for first in range(0, rows.n, step):
        block = _kernels.kmeans.subset(rows, np.arange(first, min(first + step, rows.n))).source
        block = block.multiply(1 / model.scale) if rows.sparse else block / model.scale
        errors[first : first + step] = standard.reconstruction_error(block, n_threads=n_threads)
    return errors


def log_density(model: PCAResult, X: Any, n_threads: int | None) -> Any:
    """Needs no d by d matrix: the squared Mahalanobis distance splits into the scores and the residual."""
    r, d = model.components.shape
    kept, noise = _invertible_variances(model)
    log_volume = np.log(kept).sum() + (d - r) * math.log(noise) + 2 * np.log(model.scale).sum()
    # A component of zeros stands in for none.
    plain = replace(model, whitening=None, components=model.components if r else np.zeros((1, d)))
    distances: Any = 0.0
    if r:
        distances = (plain.transform(X, n_threads=n_threads).astype(np.float64) ** 2 / kept).sum(axis=1)
    if r < d:
        if (model.scale != 1).any():
            errors = _scaled_errors(plain, X, n_threads)
        else:
            errors = plain.reconstruction_error(X, n_threads=n_threads)
        distances = distances + errors / noise
    return -0.5 * (distances + log_volume + d * math.log(2 * math.pi))


def likeliest_rank(variances: Array, n: int) -> int:
    """The rank, from 1 to d - 1, with the greatest evidence by Minka's Laplace approximation."""
    d = len(variances)
    if d == 1 or variances[0] == 0:
        return 1
    values = variances / variances[0]  # the choice does not depend on the unit
    tiny = EPSILON**1.5
    best, most = 1, -math.inf
    gaps = inverse_gaps = (
        0.0  # sums over pairs i < j: of log(λi - λj) for kept i, of log(1/λj - 1/λi) for kept j
    )
    for r in range(1, min(d - 1, int((values > tiny).sum())) + 1):
        kept, last = values[:r], values[r - 1]
        noise = max(float(values[r:].mean()), tiny)
        pairs = d * r - r * (r + 1) / 2
        halves = (d - np.arange(r)) / 2
        gaps += _log_sum(last - values[r:])
        inverse_gaps += _log_sum(1 / last - 1 / kept[:-1])
        curvature = gaps + inverse_gaps + (d - r) * _log_sum(1 / noise - 1 / kept) + pairs * math.log(n)
        prior = (gammaln(halves) - halves * math.log(math.pi)).sum() - r * math.log(2)
        fit = -n / 2 * (_log_sum(kept) + (d - r) * math.log(noise))
        evidence = prior + fit + (pairs + r) / 2 * math.log(2 * math.pi) - curvature / 2 - r / 2 * math.log(n)
        if evidence > most:
            best, most = r, evidence
    return best


def _log_sum(terms: Array) -> float:
    """Tied variances would give log 0."""
    return float(np.log(np.maximum(terms, 1e-300)).sum())
