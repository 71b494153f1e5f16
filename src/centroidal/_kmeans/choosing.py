"""Evidence for the number of clusters."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

LOOK_AHEAD = 3
CLEAR = 1.35  # noise rarely reaches this, and heavily overlapping clusters still do
UNMISTAKABLE = 2.5  # below this an elbow may only mean that k cells tile the data well, as 8 do a cube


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


def thins_out(
    to_centers: NDArray[np.float64], between: NDArray[np.float64], weights: NDArray[np.float64]
) -> bool:
    """Whether rows are clearly scarcer at the border of each cluster with its nearest than around its centre.

    It takes distances from sampled rows to centres, distances between centres, and the rows' weights.
    """
    between = np.where(between > 0, between, np.inf)
    rows, own = np.arange(len(to_centers)), to_centers.argmin(1)
    other = between.argmin(1)[own]
    # Along the line between the two centres, this is 0 at the border and 1 at the row's own.
    depth = (to_centers[rows, other] ** 2 - to_centers[rows, own] ** 2) / between[own, other] ** 2
    counts = weights / weights.mean()
    border, middle = counts[depth < 0.4].sum(), counts[abs(depth - 1) < 0.2].sum()
    return bool(border + math.sqrt(border) < 0.62 * middle)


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
