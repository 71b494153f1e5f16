import pickle
import subprocess
import sys

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from chunkings import CHUNKINGS, assert_same_fit, assert_same_model, blobs, uneven, unknown
from numpy.testing import assert_allclose, assert_array_equal

import centroidal as cd
from centroidal._kernels.errors import UnusableValue

CLEAN = blobs(600, 4)
FIT, MODEL = cd.kmeans(CLEAN, 3, random_state=0), cd.pca(CLEAN, 2)
EAGER = {
    "kmeans": lambda X, **options: cd.kmeans(X, 3, **options),
    "given start": lambda X, **options: cd.kmeans(X, 3, init=CLEAN[:3], **options),
    "scaled": lambda X, **options: cd.kmeans(X, 3, scale=True, **options),
    "elbow": lambda X, **options: cd.elbow(X, [2], **options),
    "update": lambda X, **options: cd.update(X, np.arange(600) % 3, 3, **options),
    "inertia_of": FIT.inertia_of,
    "pca": cd.pca,
    "svd": lambda X, **options: cd.pca(X, solver="svd", **options),
}
LAZY = [FIT.predict, FIT.transform, MODEL.transform, MODEL.reconstruction_error]


def spoiled(value=np.nan):
    X = CLEAN.copy()
    X[202, 3] = X[400, 0] = value
    return X


def test_importing_and_fitting_do_not_import_dask():
    code = (
        "import sys, centroidal as cd; cd.kmeans([0, 1], 2); cd.pca([0, 1]); assert 'dask' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize("call", EAGER.values(), ids=EAGER)
@pytest.mark.parametrize("cut", ["many", "unknown", "split columns"])
def test_the_first_nan_is_named_by_its_row_in_the_whole(call, cut):
    with pytest.raises(ValueError, match=r"NaN .* column 3, row 202;"):
        call(CHUNKINGS[cut](spoiled()), sample_weight=np.arange(600) > 300)


def test_a_nan_that_the_sample_would_miss():
    X = blobs(50_000, 2)
    X[44_444, 1] = np.inf
    with pytest.raises(ValueError, match=r"infinity in column 1, row 44444$"):
        cd.kmeans(uneven(X), 3)


@pytest.mark.parametrize("call", LAZY)
def test_lazy_results_name_the_row_when_they_are_computed(call):
    X = CLEAN.copy()
    X[400, 0] = np.nan
    with pytest.raises(UnusableValue, match="column 0, row 400;"):
        call(uneven(X)).compute()
    with pytest.raises(UnusableValue, match="column 0, row 100 of chunk 2;"):
        call(unknown(X)).compute()


@pytest.mark.parametrize("call", [*LAZY, FIT.inertia_of, MODEL.inverse_transform])
def test_a_wrong_width_is_refused_at_once(call):
    with pytest.raises(ValueError, match=r"has 3 columns, but \d are expected"):
        call(uneven(CLEAN[:, :3]))


@pytest.mark.parametrize(
    ("X", "error", "message"),
    [
        (da.ones((4, 3, 2)), ValueError, "must have rows and columns"),
        (da.ones((0, 3)), ValueError, "is empty"),
        (uneven(CLEAN)[uneven(CLEAN)[:, 0] > 1e9], ValueError, "is empty"),
        (da.ones((9, 2), dtype=complex), TypeError, "complex"),
        (da.from_array(np.full((9, 2), "a")), TypeError, "text"),
        (da.ma.masked_invalid(uneven(spoiled())), ValueError, "masked entry .* from the start of chunk"),
        (da.ones((9, 2), chunks=3).map_blocks(lambda x: x[1:]), ValueError, "2 rows, but .* declares 3"),
        (dask.delayed(CLEAN), TypeError, "must be a Dask array or frame"),
    ],
)
@pytest.mark.parametrize("call", ["kmeans", "pca"])
def test_bad_input(call, X, error, message):
    with pytest.raises(error, match=message):
        EAGER[call](X)


@pytest.mark.parametrize(
    ("weights", "message"),
    [
        (np.where(np.arange(600) % 250 == 249, -1, 1), "row 249 has -1.0$"),
        (np.zeros(600), "zero for every row"),
        (np.ones(599), "one weight for each of 600 rows"),
    ],
)
@pytest.mark.parametrize("hold", [np.asarray, lambda weights: da.from_array(weights, 70)])
def test_bad_weights(weights, message, hold):
    with pytest.raises(ValueError, match=message):
        cd.kmeans(uneven(CLEAN), 3, sample_weight=hold(weights))


def test_counts_are_checked_against_rows_of_unknown_number():
    with pytest.raises(ValueError, match="n_samples=600"):
        cd.kmeans(unknown(CLEAN), 601)
    with pytest.raises(ValueError, match="labels must lie between 0 and 1"):
        cd.update(unknown(CLEAN), da.arange(600) % 3, 2)


@pytest.mark.parametrize("error", [OSError, KeyboardInterrupt])
@pytest.mark.parametrize("good_passes", [0, 1, 2])
def test_a_failure_in_any_pass_reaches_the_caller(error, good_passes):
    reads = []

    def read(block):
        reads.append(1)
        if len(reads) > good_passes:
            raise error("the disk went away")
        return block

    # With this start the second pass looks for a row for the empty cluster.
    X, start = da.from_array(CLEAN).map_blocks(read, meta=CLEAN[:0]), [CLEAN[0], CLEAN[1], [1e6] * 4]
    with dask.config.set(scheduler="sync"), pytest.raises(error, match="the disk went away"):
        cd.kmeans(X, 3, init=start)
    assert len(reads) == good_passes + 1


def test_the_input_keeps_its_unknown_sizes():
    X = unknown(CLEAN)
    assert cd.kmeans(X, 3).labels.shape == (600,)
    assert np.isnan(X.shape[0])


def test_a_vector_is_one_column():
    x = CLEAN[:, 0]
    assert_same_fit(cd.kmeans(da.from_array(x, 77), 3, init=x[:3]), cd.kmeans(x, 3, init=x[:3]))


def test_unknown_widths():
    X = uneven(CLEAN)[:, da.from_array(np.array([True, False, True, True]), 2)]
    assert_same_model(cd.pca(X), cd.pca(CLEAN[:, [0, 2, 3]]))


def test_lazy_results_do_not_carry_the_fitted_labels():
    fit = cd.kmeans(blobs(100_000, 4), 3)
    assert len(pickle.dumps(fit.predict(da.ones((10, 4))))) < 10_000


def test_frames_keep_their_names_and_are_matched_by_them():
    frame = pd.DataFrame(CLEAN, columns=list("abcd")).assign(
        e=CLEAN[:, 0] > 0, f=pd.array(range(600), "Int64")
    )
    lazy = dd.from_pandas(frame, 4)
    options = {"init": frame.iloc[:3], "scale": True}
    fit = cd.kmeans(lazy, 3, sample_weight=lazy["f"], **options)
    assert_same_fit(fit, cd.kmeans(frame, 3, sample_weight=frame["f"], **options))
    assert fit.feature_names == cd.pca(lazy).feature_names == tuple("abcdef")
    assert_array_equal(fit.predict(lazy[list("fedcba")]).compute(), fit.predict(frame))
    assert fit.inertia_of(lazy[list("fedcba")]) == pytest.approx(fit.inertia_of(frame))
    assert_same_model(cd.pca(lazy[lazy["f"] > 400]), cd.pca(frame[401:]))
    with pytest.raises(ValueError, match="column 'f', row 500;"):
        cd.pca(lazy.assign(f=lazy["f"].where(lazy["f"] != 500)))
    with pytest.raises(TypeError, match=r"column 'g' (holds|must hold real numbers)"):
        cd.kmeans(lazy.assign(g="text"), 3)


@pytest.mark.parametrize("cut", [uneven, unknown])
def test_estimators(cut):
    X = cut(CLEAN)
    found, expected = (cd.KMeans(3, init=CLEAN[:3]).fit(A) for A in (X, CLEAN))
    assert (found.n_iter_, found.n_features_in_) == (expected.n_iter_, 4)
    assert found.score(X) == pytest.approx(expected.score(CLEAN))
    assert_array_equal(found.labels_.compute(), expected.labels_)
    assert_allclose(found.fit_transform(X).compute(), expected.transform(CLEAN))

    found, expected = cd.PCA(2, scale=True), cd.PCA(2, scale=True).fit(CLEAN)
    scores = found.fit_transform(X)
    assert_allclose(scores.compute(), expected.transform(CLEAN))
    assert_allclose(found.inverse_transform(scores).compute(), expected.inverse_transform(scores.compute()))
    assert_allclose(found.score_samples(X).compute(), expected.score_samples(CLEAN))
