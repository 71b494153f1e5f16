"""A fitted PCA model cut short, or turned back into a summary that more rows can join."""

import warnings
from dataclasses import replace

import numpy as np

from .._pca import Factor, PCAResult
from .._scaling import Moments

PER_COMPONENT = ("components", "explained_variance", "explained_variance_ratio", "singular_values")


def leading(model: PCAResult, count: int) -> PCAResult:
    """The model cut down to its first components."""
    left_out = min(model.n_samples, len(model.mean)) - count
    rest = model.explained_variance[count:].sum() + model.noise_variance * (
        left_out + count - model.n_components
    )
    per_component = (*PER_COMPONENT, *(() if model.whitening is None else ("whitening",)))
    cut = {name: getattr(model, name)[:count].copy() for name in per_component}
    return replace(model, **cut, noise_variance=float(rest / left_out) if left_out else 0.0)


def summary_of(model: PCAResult, scaled: bool, single: bool) -> Factor:
    """What a model remembers of its rows, which is everything if it left out no variance."""
    matrix = model.components * model.singular_values[:, None] * model.scale
    n, d = model.n_samples, len(model.mean)
    moments = Moments(n, n, n, model.mean, np.zeros(d), np.square(matrix).sum(axis=0))
    lost = moments.divisor * model.total_variance - np.square(model.singular_values).sum()
    if model.n_components < min(n, d) and lost > 1e-12 * moments.divisor * model.total_variance:
        warnings.warn(
            f"fit kept only {model.n_components} components, so partial_fit can only approximate one fit to "
            "all the rows; for the exact answer use partial_fit from the first batch on",
            stacklevel=3,
        )
        varying = moments.squares > 0
        moments.squares = varying * model.scale**2 * moments.divisor if scaled else moments.squares + lost / d
    # Zero rows stand for the components that were left out.
    padding = min(n, d) - model.n_components
    return Factor(moments, np.pad(matrix, [(0, padding), (0, 0)]), single)
