"""k-means in plain NumPy: slow, short, and the definition of what the kernels must return."""

import numpy as np


def squared_distances(X, centers):
    """Squared differences in float64, added from the first column to the last."""
    X, centers = np.asarray(X, np.float64), np.asarray(centers, np.float64)
    squares = np.zeros((len(X), len(centers)))
    for column in range(X.shape[1]):
        squares += np.subtract.outer(X[:, column], centers[:, column]) ** 2
    return squares


def assign(X, centers):
    return squared_distances(X, centers).argmin(1)


def inertia(X, centers, weights=None):
    nearest = squared_distances(X, centers).min(1)
    return nearest.sum() if weights is None else nearest @ weights


def unit_rows(X):
    lengths = np.linalg.norm(np.asarray(X, np.float64), axis=1, keepdims=True)
    return X / np.where(lengths > 0, lengths, 1)


def update(X, labels, centers, weights=None, empty="farthest", spherical=False):
    """Weighted means. Empty clusters are dropped, or take the distinct rows farthest from their own mean."""
    dtype = np.float32 if X.dtype == np.float32 else np.float64
    X, centers = X.astype(np.float64), np.array(centers, dtype)
    weights = np.ones(len(X)) if weights is None else np.asarray(weights, np.float64)
    mass = np.bincount(labels, weights, len(centers))
    for j in np.flatnonzero(mass):
        rows = (labels == j) & (weights > 0)
        if (X[rows] != centers[j]).any():
            mean = (X[rows] * weights[rows, None]).sum(0, keepdims=True) / mass[j]
            centers[j] = unit_rows(mean) if spherical else mean
    if empty == "drop":
        return centers[mass > 0]
    if not mass.all():
        gaps = squared_distances(X, centers)[np.arange(len(X)), labels] * (weights > 0)
        fraction, exponent = np.frexp(gaps)
        gaps = np.ldexp(np.floor(fraction * 2**24 + 0.5), exponent - 24)  # rounding must not break ties
        ranked = np.argsort(-gaps, kind="stable")[: np.count_nonzero(gaps)]
        distinct = ranked[np.sort(np.unique(X[ranked], axis=0, return_index=True)[1])]
        for j, row in zip(np.flatnonzero(mass == 0), distinct, strict=False):
            centers[j] = X[row]
    return centers


def lloyd(X, centers, max_iter, weights=None, empty="farthest", spherical=False):
    """Returns the centres, their labels, and the inertia after each step."""
    labels, history = assign(X, centers), []
    for _ in range(max_iter):
        kept = np.bincount(labels, weights, len(centers)) > 0
        previous = (np.cumsum(kept) - 1)[labels] if empty == "drop" else labels
        centers = update(X, labels, centers, weights, empty, spherical)
        labels = assign(X, centers)
        history.append(inertia(X, centers, weights))
        if np.array_equal(labels, previous):
            break
    return centers, labels, np.array(history)


def greedy_seeds(X, k, rng, weights=None):
    """Greedy k-means++: of a few rows drawn by squared distance, keep the one that lowers the cost most."""
    weights = np.ones(len(X)) if weights is None else weights
    chosen = [rng.choice(len(X), p=weights / weights.sum())]
    nearest = squared_distances(X, X[chosen])
    for _ in range(k - 1):
        mass = weights * nearest[:, 0]
        candidates = rng.choice(len(X), 2 + int(np.log(k)), p=mass / mass.sum())
        after = np.minimum(nearest, squared_distances(X, X[candidates]))
        best = (weights @ after).argmin()
        chosen.append(candidates[best])
        nearest = after[:, [best]]
    return X[chosen]
