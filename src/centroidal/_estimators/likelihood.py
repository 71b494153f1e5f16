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

from .._input import is_lazy, lazily, open_matching
from .._pca import PCAResult
from .._pca.matrices import EPSILON
from .._pca.projection import reconstruction_errors, transform_rows
from .._scaling import Array


def _variances(model: PCAResult, floor: float) -> tuple[Array, float]:
    noise = max(model.noise_variance, floor)
    return np.maximum(model.explained_variance, noise), noise


def _invertible_variances(model: PCAResult) -> tuple[Array, float]:
    """A variance of 0 is raised to rounding level, so rows off the fitted span are just very unlikely."""
    return _variances(model, max(EPSILON**2 * model.explained_variance.max(initial=0), 1e-290))


def _matrix(components: Array, along: Array, across: float, units: Array) -> Array:
    r, d = components.shape
    across = across if r < d else 0.0
    stretched = components * units
    matrix: Array = (stretched.T * (along - across)) @ stretched
    matrix.reshape(-1)[:: d + 1] += across * units * units
    return matrix


def covariance(model: PCAResult) -> Array:
    return _matrix(model.components, *_variances(model, 0.0), model.scale)


def precision(model: PCAResult) -> Array:
    kept, noise = _invertible_variances(model)
    return _matrix(model.components, 1 / kept, 1 / noise, 1 / model.scale)


def log_density(model: PCAResult, X: Any, n_threads: int | None) -> Any:
    """Needs no d by d matrix: the squared Mahalanobis distance splits into the scores and the residual."""
    if is_lazy(X):
        return lazily(partial(log_density, model), X, n_threads)
    r, d = model.components.shape
    rows = open_matching(X, d, model.feature_names)
    kept, noise = _invertible_variances(model)
    log_volume = np.log(kept).sum() + (d - r) * math.log(noise) + 2 * np.log(model.scale).sum()
    # A component of zeros stands in for none.
    plain = replace(model, whitening=None, components=model.components if r else np.zeros((1, d)))
    distances: Any = 0.0
    if r:
        scores = transform_rows(plain, rows, n_threads)
        distances = np.einsum("ij,ij,j->i", scores, scores, 1 / kept)
    if r < d:
        distances = distances + reconstruction_errors(plain, rows, n_threads, scaled=True) / noise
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
