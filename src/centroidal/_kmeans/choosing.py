"""Evidence for the number of clusters."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

LOOK_AHEAD = 3
CLEAR = 1.5  # structureless data stays at or below 1.4, and true clusters reach 1.6 or more


def _drop(k_before: int, before: float, k: int, after: float) -> float:
    """How steeply log inertia falls with log k. Without clusters this is about constant."""
    if before <= after:
        return 0.0
    steps = (k - k_before) / k if k - k_before == 1 else math.log((k + 0.5) / (k_before + 0.5))
    return math.log(before / after) / steps if after > 1e-20 * before else math.inf  # only rounding is left


def clarities(ks: Sequence[int], inertias: Sequence[float], n: int) -> list[float]:
    """For each k, the drop that led to it over the largest of the next few. NaN where that says nothing."""
    drops = [math.nan] + [_drop(ks[i - 1], inertias[i - 1], ks[i], inertias[i]) for i in range(1, len(ks))]
    scores = []
    for i, k in enumerate(ks):
        # With fewer than two rows a cluster, inertia falls because rows run out.
        later = [
            drops[j] for j in range(i + 1, min(i + 1 + LOOK_AHEAD, len(ks))) if j == i + 1 or 2 * ks[j] <= n
        ]
        if i == 0 or 2 * k > n or not later or drops[i] == 0:
            scores.append(math.nan)
        else:
            scores.append(drops[i] / max(later) if max(later) > 0 and drops[i] < math.inf else math.inf)
    return scores


def silhouette(distances: NDArray[np.float64], labels: NDArray[Any], weights: NDArray[np.float64]) -> float:
    """The weighted mean of (b - a) / max(a, b), where a row is a from its own cluster and b from the next."""
    _, own = np.unique(labels, return_inverse=True)
    members = np.equal.outer(own, np.arange(own.max() + 1)) * weights[:, None]
    if members.shape[1] < 2:
        return math.nan
    rows, mass, totals = np.arange(len(own)), members.sum(0), distances @ members
    company = np.bincount(own)[own] > 1
    a = totals[rows, own] / np.where(company & (mass[own] > weights), mass[own] - weights, 1)
    totals[rows, own] = np.inf
    b = (totals / mass).min(1)
    widths = np.divide(b - a, np.maximum(a, b), out=np.zeros_like(a), where=company & (np.maximum(a, b) > 0))
    return float(np.average(widths, weights=weights))
