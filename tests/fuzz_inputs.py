"""Random inputs for the fuzzer: any shape, magnitude, dtype, container and weighting."""

import numpy as np
import pandas as pd
from samples import KINDS, layouts, shuffled
from scipy import sparse

DTYPES = ["f8"] * 12 + ["f4"] * 6 + ["f2", "g", "?", "i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8"]
# On both sides of each vector width and tile edge.
WIDTHS = [1, 1, 2, 2, 3, 4, 5, 7, 8, 9, 12, 15, 16, 17, 24, 31, 32, 33, 50, 64, 65, 130]


def pick(rng, *options):
    return options[rng.integers(len(options))]


def between(rng, low, high):
    """An integer from low to high, as likely in one octave as in another."""
    return int(np.exp(rng.uniform(np.log(low), np.log(high + 1))))


def shape(rng):
    chance = rng.random()
    if chance < 0.03:
        return between(rng, 1000, 9000), pick(rng, *WIDTHS[:14])
    if chance < 0.05:
        return between(rng, 1, 200), between(rng, 130, 700)
    return between(rng, 1 if chance < 0.3 else 12, 400), pick(rng, *WIDTHS)


def values(rng, n, d):
    X = pick(rng, *KINDS.values())(rng, max(n, 12), d)[:n]
    twist = rng.integers(24)
    if twist == 0:
        X = X[rng.integers(between(rng, 1, n), size=n)]
    elif twist == 1:
        X[:, rng.random(d) < 0.4] = pick(rng, 0, 0.1, -3e7)
    elif twist == 2:
        X = X[:, rng.integers(between(rng, 1, d), size=d)] * rng.integers(1, 4, d)
    elif twist == 3:
        X = X[np.argsort(X[:, 0])]
    elif twist == 4:
        X[rng.integers(n), rng.integers(d)] = pick(rng, -9999, 1e20, -3e38, 1e139)
    elif twist == 5:
        X += pick(rng, 1e3, 1e9, -1e15) * rng.random(d)
    elif twist == 6:
        X *= 10.0 ** rng.integers(-30, 30, (n, 1))
    elif twist in (7, 8):
        X *= 10.0 ** pick(rng, -320, -200, -160, -140, -60, -42, -20, 20, 35, 100, 130)
    elif twist < 14:
        X *= rng.random((n, d)) < pick(rng, 0.02, 0.05, 0.3, 0.7 / n)
    return X


def stored(rng, X):
    """X in a random dtype, squeezed into that type's range."""
    dtype = np.dtype(pick(rng, *DTYPES))
    if dtype.kind == "b":
        return np.median(X) < X
    limits = np.finfo(dtype) if dtype.kind == "f" else np.iinfo(dtype)
    low, high = max(float(limits.min), -1e139), min(float(limits.max), 1e139)
    if dtype.kind != "f":
        X, high = X * pick(rng, 1, 20), np.nextafter(high, 0)
    return np.clip(X, low, high).astype(dtype)


def table(rng):
    return stored(rng, values(rng, *shape(rng)))


def _unaligned(X):
    moved = np.zeros(X.nbytes + 1, "u1")[1:].view(X.dtype).reshape(X.shape)
    moved[...] = X
    return moved


def _shuffled_csr(rng, X):
    """Unsorted 64-bit indices, with some zeros stored."""
    rows, columns = np.nonzero((X != 0) | (rng.random(X.shape) < 0.02))
    starts = np.searchsorted(rows, np.arange(len(X) + 1))
    return shuffled(sparse.csr_array((X[rows, columns], columns, starts), shape=X.shape), rng)


def held(rng, X):
    """The same values in a random container."""
    if X.dtype != np.float16 and rng.random() < (0.7 if np.count_nonzero(X) < X.size / 12 else 0.08):
        kind = pick(rng, sparse.csr_array, sparse.csr_matrix, sparse.csc_array, sparse.coo_array, None)
        return kind(X) if kind else _shuffled_csr(rng, X)
    choice = rng.integers(16)
    if choice == 0 and X.dtype == np.float64:
        return X.tolist()
    if choice == 1:
        frame = pd.DataFrame({f"c{j}": X[:, j].copy() for j in range(X.shape[1])}, copy=False)
        if X.dtype.kind in "iu" or X.dtype.char in "fd":
            frame["c0"] = pd.array(X[:, 0].copy())  # a nullable column keeps the columns apart
        return frame
    array = (
        _unaligned(X) if choice == 2
        else X.astype(X.dtype.newbyteorder()) if choice == 3 and X.dtype != np.longdouble
        else pick(rng, *layouts(X)) if choice < 10
        else X
    ).view()  # fmt: skip
    array.flags.writeable = False
    return array


def weights(rng, n):
    kind = rng.integers(14)
    if kind > 5:
        return None
    w = (
        rng.integers(0, 4, n).astype(float) if kind < 2
        else rng.random(n) * 10.0 ** pick(rng, 0, 0, -90, -8, 15) if kind < 4
        else 10.0 ** rng.uniform(-pick(rng, 6, 20, 250), 8, n) if kind == 4
        else 1.0 * (rng.random(n) < 0.1)
    )  # fmt: skip
    if w.max() < 1e-99:
        w[rng.integers(n)] = 1
    return w


def cluster_count(rng, n, d):
    most = max(1, min(n, 1_000_000 // (n * d), 300))
    return (
        max(1, most - rng.integers(3)) if most == n < 100 and rng.random() < 0.15 else between(rng, 1, most)
    )


def centers_for(rng, X, k):
    """Rows of X, which may repeat, lie a rounding apart or be replaced by unrelated ones."""
    centers, kind = X[rng.integers(len(X), size=k)].astype(float), rng.integers(6)
    if kind == 0:
        centers *= 1 + rng.normal(size=centers.shape) * pick(rng, 1e-16, 1e-8, 1e-4)
    elif kind == 1:
        strays = rng.random(k) < 0.5
        centers[strays] = values(rng, k, X.shape[1])[strays]
    return np.clip(centers, -1e139, 1e139)
