"""A seeded fuzzer for the public calls. `python tests/fuzz.py FIRST STOP` runs those seeds.

Sound input must agree with the NumPy references. Spoilt input must raise ValueError or TypeError.
"""

import faulthandler
import sys
import tempfile
import traceback
import warnings
from pathlib import Path

import dask.array
import fuzz_inputs as draw
import numpy as np
import pytest
import reference
from fuzz_inputs import between, pick
from numpy.testing import assert_allclose, assert_array_equal
from reference_pca import assert_agrees
from scipy import sparse

import centroidal as cd
from centroidal import _kernels

# Squares below this are denormal or lost, and so is what is computed from them.
UNDERFLOW = 1e-290


def threads(rng):
    return pick(rng, 1, 1, 1, 2, 3, 8)


def assert_means(centers, X, labels, w):
    """Each centre that has rows is their weighted mean, to a rounding of the rows' size."""
    X, w = X.astype(float), np.ones(len(X)) if w is None else w
    mass = np.bincount(labels, w, len(centers))
    shares = np.zeros((len(centers), len(X)))
    shares[labels, np.arange(len(X))] = w / np.where(mass > 0, mass, 1)[labels]
    allowed = (shares @ abs(X)).max(1) * (2e-7 if centers.dtype == np.float32 else 1e-9)
    allowed += (1e-44 if centers.dtype == np.float32 else 0) + UNDERFLOW / np.clip(mass, 1e-320, 1)
    errors = abs(centers - shares @ X).max(1)
    assert (errors <= allowed)[mass > 0].all(), "a centre is not the mean of its rows"


def assert_labelled(fit, X, w):
    """Labels and inertia belong to the centres: exactly, or to a rounding where rows are mapped first."""
    rows, centers, w = X.astype(float), fit.centers.astype(float), np.ones(len(X)) if w is None else w
    if fit.scale is not None:
        rows, centers = (rows - fit.mean) / fit.scale, (centers - fit.mean) / fit.scale
    if fit.metric == "cosine":
        largest = abs(rows).max(1, keepdims=True)
        rows = reference.unit_rows(rows / np.where(largest > 0, largest, 1))
    squares = reference.squared_distances(rows, centers)
    own, slack = squares[np.arange(len(X)), fit.labels], 0
    if fit.scale is None and fit.metric == "euclidean":
        assert_array_equal(fit.labels, squares.argmin(1), "labels")
    else:
        size = abs(rows).max(1) + (0 if fit.scale is None else abs(fit.mean / fit.scale).max())
        slack = 1e-13 * size * (np.sqrt(own) + 1e-13 * size) * X.shape[1]
        assert (own <= squares.min(1) * (1 + 1e-12) + slack + UNDERFLOW).all(), "mapped labels"
    assert_array_equal(fit.sizes, np.bincount(fit.labels, minlength=len(centers)), "sizes")
    assert_allclose(
        fit.inertia, own @ w, 1e-9, (slack * w).sum() + UNDERFLOW * (1 + w.sum()), False, "inertia"
    )
    return squares


def assigning(rng):
    X = draw.table(rng)
    centers = draw.centers_for(rng, X, pick(rng, draw.cluster_count(rng, *X.shape), between(rng, 1, 70)))
    labels = cd.assign(draw.held(rng, X), draw.held(rng, centers), n_threads=threads(rng))
    assert_array_equal(labels, reference.assign(X, centers), "labels")


def updating(rng):
    X = draw.table(rng)
    k, w = draw.cluster_count(rng, *X.shape), draw.weights(rng, len(X))
    labels, empty = rng.integers(k, size=len(X)), pick(rng, "farthest", "random")
    centers = cd.update(
        draw.held(rng, X), labels, k, sample_weight=w, empty=empty, random_state=1, n_threads=threads(rng)
    )
    assert centers.shape == (k, X.shape[1])
    assert abs(centers).max() <= abs(X.astype(float)).max() * 1.001 + UNDERFLOW, (
        "a centre is outside the data"
    )
    assert_means(centers, X, labels, w)


def stepping(rng):
    """One more step moves each centre to the mean of its rows, whatever the running sums went through."""
    X = draw.table(rng)
    k, w, steps = draw.cluster_count(rng, *X.shape), draw.weights(rng, len(X)), between(rng, 1, 12)
    data, options = draw.held(rng, X), {"init": draw.centers_for(rng, X, k), "tol": 0, "sample_weight": w}
    before, after = (
        cd.kmeans(data, k, max_iter=steps + i, n_threads=threads(rng), **options) for i in (0, 1)
    )
    assert_labelled(after, X, w)
    assert_means(after.centers, X, before.labels, w)


def clustering(rng):
    X = draw.table(rng)
    k, w, data = draw.cluster_count(rng, *X.shape), draw.weights(rng, len(X)), draw.held(rng, X)
    options = {
        "init": pick(rng, "k-means++", "k-means++", "random", draw.centers_for(rng, X, k)),
        "n_init": pick(rng, "auto", 1, 1, 1, 3),
        "refine": pick(rng, "auto", True, False),
        "max_iter": pick(rng, 300, 300, 1, 3),
        "tol": pick(rng, 1e-4, 0, 0, 0.5),
        "metric": pick(rng, "euclidean", "euclidean", "euclidean", "cosine"),
        "empty": pick(rng, "farthest", "random", "drop"),
        "random_state": int(rng.integers(2**63)),
        "sample_weight": w,
    }
    # Scaling can take a far start or a row of little weight beyond the largest value allowed.
    options["scale"] = rng.random() < 0.2 and not (sparse.issparse(data) and options["metric"] == "cosine")
    try:
        fit = cd.kmeans(data, k, n_threads=1, **options)
    except ValueError as error:
        if options["scale"] and "1e+140" in str(error):
            return
        raise
    assert fit.centers.dtype == (np.float32 if X.dtype == np.float32 else np.float64)
    assert len(fit.centers) == k or options["empty"] == "drop"
    assert np.isfinite(fit.history).all(), "history"
    squares = assert_labelled(fit, X, w)
    assert_array_equal(fit.predict(data), fit.labels, "predict")
    if isinstance(options["init"], str):
        assert fit.centers.tolist() == sorted(fit.centers.tolist()), "centres are out of order"
    if not options["scale"] and options["metric"] == "euclidean":
        if squares.max() < 1e76:
            atol = 1e-44 if X.dtype == np.float32 else 1e-145
            assert_allclose(fit.transform(data), np.sqrt(squares), 1e-6, atol, False, "transform")
        if fit.converged and options["tol"] == 0 and squares.max() > UNDERFLOW:
            assert_means(fit.centers, X, fit.labels, w)
    if rng.random() < 0.4:
        again = cd.kmeans(data, k, n_threads=pick(rng, 2, 3, 8), **options)
        assert_array_equal(again.centers, fit.centers, "threads changed the centres")
        assert again.inertia == fit.inertia, "threads changed the inertia"


def sweeping(rng):
    X = draw.table(rng)[:300, :20]
    w, ks = draw.weights(rng, len(X)), rng.integers(1, min(len(X), 9) + 1, size=between(rng, 1, 4))
    options = {"refine": pick(rng, True, False), "empty": pick(rng, "farthest", "drop"), "random_state": 0}
    sweep = cd.elbow(draw.held(rng, X), ks, sample_weight=w, n_threads=threads(rng), **options)
    assert sweep.best_k in (1, *ks)
    # Far from the origin, the rounding of the means themselves adds to the cost.
    rounding = X.size * (1 if w is None else w.max()) * (1e-14 * float(abs(X.astype(float)).max())) ** 2
    rises = sweep.inertias[1:] - sweep.inertias[:-1] * (1 + 1e-6)
    assert (rises <= rounding + UNDERFLOW).all(), "the cost rose with k"
    assert_labelled(sweep[int(ks[0])], X, w)


def projecting(rng):
    X = draw.table(rng)
    scale, data = bool(rng.random() < 0.3), draw.held(rng, X)
    counts = rng.integers(0, 4, len(X)) + (np.arange(len(X)) == 0) if rng.random() < 0.2 else None
    wanted = pick(rng, None, between(rng, 1, min(X.shape)), rng.uniform(0.1, 1))
    options = {
        "whiten": pick(rng, False, False, True),
        "solver": pick(rng, "auto", "auto", "svd"),
        "random_state": int(rng.integers(100)),
        "n_threads": threads(rng),
    }
    spread = np.ptp(X.astype(float)[slice(None) if counts is None else counts > 0], axis=0)
    try:
        model = cd.pca(data, wanted, scale=scale, sample_weight=counts, **options)
    except ValueError as error:
        if "underflow" in str(error) and spread[spread > 0].min(initial=1) < 1e-138:
            return
        raise
    assert_agrees(model, X, scale, counts)
    centred = (X.astype(float) - model.mean) / model.scale
    if model.whitening is None and abs(centred).max() < 1e36:
        single = X.dtype == np.float32
        atol = (1e-5 if single else 1e-10) * abs(centred).max() * X.shape[1] + (
            1e-44 if single else UNDERFLOW
        )
        assert_allclose(model.transform(data), centred @ model.components.T, 0, atol, False, "transform")


def moderate_table(rng):
    """Without the magnitudes at which a call may refuse."""
    X = draw.table(rng)[:500, :40]
    return X if X.dtype.itemsize < 8 else np.where(abs(X) > 1e-100, X, 0)


def streaming(rng):
    X = moderate_table(rng)
    data, w, k = draw.held(rng, X), draw.weights(rng, len(X)), draw.cluster_count(rng, *X.shape)
    model = cd.MiniBatchKMeans(k, batch_size=between(rng, 8, 500), max_iter=3, random_state=0)
    model.fit(data, sample_weight=w)
    assert_array_equal(model.labels_, reference.assign(X, model.cluster_centers_), "labels")
    expected = reference.inertia(X, model.cluster_centers_, w)
    assert_allclose(model.inertia_, expected, 1e-9, UNDERFLOW, False, "inertia")


def chunked(rng):
    X = moderate_table(rng)
    data = dask.array.from_array(X, (-(-len(X) // between(rng, 1, 3)), pick(rng, -1, 20)))
    with dask.config.set(scheduler="synchronous"):
        if rng.random() < 0.5:
            assert_agrees(cd.pca(data, between(rng, 1, min(X.shape))), X)
            return
        k, w = draw.cluster_count(rng, *X.shape), draw.weights(rng, len(X))
        init = pick(rng, "k-means++", draw.centers_for(rng, X, k))
        fit = cd.kmeans(data, k, init=init, max_iter=3, sample_weight=w, random_state=0)
        fit.labels = fit.labels.compute()
    assert_labelled(fit, X, w)


def any_call(rng, n, d):
    sound = rng.normal(size=(n, d))
    return pick(
        rng,
        lambda X: cd.kmeans(X, min(n, 5), scale=pick(rng, True, False)),
        lambda X: cd.kmeans(X, min(n, 40), metric="cosine", refine=False),
        lambda X: cd.assign(X, sound[:40]),
        lambda X: cd.update(X, np.zeros(n, int), 1),
        lambda X: cd.elbow(X, [1]),
        lambda X: cd.kmeans(sound, 1).transform(X),
        lambda X: cd.pca(X, pick(rng, 1, None), solver=pick(rng, "auto", "svd")),
        lambda X: cd.pca(sound, 1).transform(X),
        lambda X: cd.pca(sound, 1).reconstruction_error(X),
    )


def spoilt_value(rng):
    n, d = draw.shape(rng)
    X = (rng.normal(size=(n, d)) * (rng.random((n, d)) < pick(rng, 1, 0.05))).astype(
        pick(rng, "f8", "f4", "f2")
    )
    row, column = rng.integers(n), rng.integers(d)
    X[row, column] = pick(rng, np.nan, np.inf, -np.inf)
    with pytest.raises(ValueError, match=rf"column '?c?{column}'?, row {row}\b"):
        any_call(rng, n, d)(draw.held(rng, X))


def spoilt_indices(rng):
    n, d = between(rng, 2, 60), between(rng, 2, 60)
    dense = rng.normal(size=(n, d)) * (rng.random((n, d)) < 0.3)
    dense[0, 0] = 1
    X = pick(rng, sparse.csr_array, sparse.csc_array, sparse.coo_array, sparse.bsr_array)(dense)
    name = pick(rng, "row", "col") if X.format == "coo" else pick(rng, "indices", "indptr")
    part = getattr(X, name)
    if rng.random() < 0.2:
        setattr(X, name, part[:-1])
    else:
        part[rng.integers(len(part))] = pick(rng, -1, -(2**31), n * d + 1, 2**31 - 1)
    with pytest.raises(ValueError, match=r"\w+ \w+"):
        any_call(rng, n, d)(X)


def spoilt_option(rng):
    X = rng.normal(size=(6, 3))
    shared = ["scale", "sample_weight", "random_state", "n_threads"]
    call, names = pick(
        rng,
        (cd.kmeans, ["k", "init", "n_init", "refine", "max_iter", "tol", "metric", "empty", *shared]),
        (cd.pca, ["n_components", "whiten", "solver", *shared]),
    )
    junk = pick(rng, -1, -0.5, np.nan, np.inf, "", "three", b"x", [], [[1, 2]], {}, 1j, X[:, :2], object())
    with pytest.raises((ValueError, TypeError), match=r"\w+ \w+"):
        call(X, **{names[0]: 2, pick(rng, *names): junk})


def damaged_file(rng):
    """A damaged file is refused, unless the damage missed everything that matters."""
    X = rng.normal(size=(20, 3))
    model = pick(rng, cd.kmeans, cd.pca)(X, 2, scale=pick(rng, True, False), random_state=0)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model.npz")
        model.save(path)
        content = bytearray(path.read_bytes())
        at, size = rng.integers(len(content)), between(rng, 1, 64)
        content[at : at + pick(rng, 0, size, size, size, len(content))] = pick(
            rng, rng.bytes(size), bytes(size), b""
        )
        path.write_bytes(content)
        try:
            loaded = cd.load(path)
        except ValueError:
            return
    assert_array_equal(loaded.transform(X), model.transform(X), "a damaged file was loaded")


CASES = [
    *[clustering] * 12, *[stepping] * 4, *[assigning] * 5, *[updating] * 2, sweeping, *[projecting] * 7,
    spoilt_value, streaming, spoilt_indices, spoilt_option, damaged_file, chunked,
]  # fmt: skip


def run(seed):
    rng, default = np.random.default_rng(seed), _kernels.isa
    _kernels.use(pick(rng, *(_kernels.SUPPORTED * 6)[:6]))  # one draw of six on any CPU
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("error", module="centroidal")
            warnings.filterwarnings("ignore", module="fuzz|reference|samples")
            warnings.filterwarnings("ignore", ".*distinct")
            CASES[seed % len(CASES)](rng)
    finally:
        _kernels.use(default)


def main(first, stop):
    failures = 0
    faulthandler.enable()
    for seed in range(first, stop):
        print(seed, end="\r", file=sys.stderr)  # the last one shown is the one that crashed or hung
        faulthandler.dump_traceback_later(300, exit=True)
        try:
            run(seed)
        except (Exception, pytest.fail.Exception) as error:
            failures += 1
            frames = traceback.extract_tb(error.__traceback__)
            place = [frame for frame in frames if "numpy" not in frame.filename][-1]
            message = " ".join(str(error).split())[:200]
            print(
                f"{seed} {frames[2].name} {place.name}:{place.lineno} {type(error).__name__}: {message}",
                flush=True,
            )
    print(f"{stop - first} cases, {failures} failed")
    return failures > 0


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
