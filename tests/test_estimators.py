import inspect
import pickle
import subprocess
import sys

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pytest
import sklearn.cluster
import sklearn.decomposition
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.datasets import load_iris, make_blobs
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

import centroidal as cd

X, Y = load_iris(return_X_y=True)
FRAME = pd.DataFrame(X, columns=list("abcd"))
PAIRS = [
    (cd.KMeans, sklearn.cluster.KMeans),
    (cd.MiniBatchKMeans, sklearn.cluster.MiniBatchKMeans),
    (cd.PCA, sklearn.decomposition.PCA),
]
every_estimator = pytest.mark.parametrize("Estimator", [ours for ours, _ in PAIRS])
every_clusterer = pytest.mark.parametrize("Estimator", [cd.KMeans, cd.MiniBatchKMeans])


def python(code):
    return subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)


def test_optional_packages_load_only_when_needed():
    run = python(
        "import sys, centroidal as cd; from centroidal import *; repr(cd.kmeans([1, 2], 1));"
        "print({'sklearn', 'matplotlib', 'dask', 'pandas'} & set(sys.modules))"
    )
    assert run.stdout == "set()\n"


@pytest.mark.parametrize(
    ("package", "use", "extra"),
    [("sklearn", "cd.KMeans", "sklearn"), ("matplotlib", "cd.pca([[1], [2]]).plot()", "plot")],
)
def test_a_missing_package_says_how_to_get_it(package, use, extra):
    run = python(f"import sys; sys.modules[{package!r}] = None; import centroidal as cd; {use}")
    assert f"pip install 'centroidal[{extra}]'" in run.stderr.splitlines()[-1]


@pytest.mark.parametrize(("ours", "theirs"), PAIRS)
def test_parameters_attributes_and_methods_cover_scikit_learns(ours, theirs):
    assert theirs().get_params().items() <= ours().get_params().items()
    public = {name for name in dir(theirs(2).fit(FRAME)) if not name.startswith("_")}
    assert public <= set(dir(ours(2).fit(FRAME)))
    for name in public & set(vars(theirs)):
        if inspect.isfunction(method := getattr(theirs, name)) and not name.startswith("set_"):
            wanted = list(inspect.signature(method).parameters)
            assert list(inspect.signature(getattr(ours, name)).parameters)[: len(wanted)] == wanted


@pytest.mark.parametrize("max_iter", [1, 3, 300])
def test_kmeans_from_given_centres_matches_scikit_learn(max_iter):
    data = make_blobs(400, 3, centers=4, cluster_std=3, random_state=0)[0]
    options = {"init": data[:4], "tol": 0, "max_iter": max_iter}
    ours, theirs = cd.KMeans(4, **options).fit(data), sklearn.cluster.KMeans(4, **options).fit(data)
    assert_allclose(ours.cluster_centers_, theirs.cluster_centers_)
    assert_array_equal(ours.labels_, theirs.labels_)
    assert_allclose(ours.transform(data), theirs.transform(data))
    assert ours.score(data) == pytest.approx(theirs.score(data))
    assert ours.n_iter_ == theirs.n_iter_


@pytest.mark.parametrize(
    "options", [{}, {"scale": True}, {"metric": "cosine"}, {"refine": False, "n_init": 3}]
)
def test_kmeans_is_the_function(options):
    model, fit = cd.KMeans(5, random_state=1, **options).fit(X), cd.kmeans(X, 5, random_state=1, **options)
    assert_array_equal(model.cluster_centers_, fit.centers)
    assert_array_equal(model.predict(X), fit.labels)
    assert model.score(X) == pytest.approx(-fit.inertia)
    assert repr(model.result_) == repr(fit)


@every_clusterer
def test_the_global_seed_governs_the_default(Estimator):
    def centers(seed):
        np.random.seed(seed)  # noqa: NPY002
        return Estimator(30).fit(X).cluster_centers_

    assert_array_equal(centers(0), centers(0))
    assert not np.array_equal(centers(0), centers(1))


@every_clusterer
def test_a_callable_start_runs_for_each_restart_and_the_best_is_kept(Estimator):
    data = np.repeat([[0.0], [1], [100], [200]], 5, axis=0)
    starts = [[[0], [1], [150]], [[0.5], [100], [200]], [[0], [1], [150]]]

    def init(rows, k, random_state):
        assert isinstance(random_state, np.random.RandomState)
        assert (type(rows), k) == (np.ndarray, 3)
        return starts.pop()

    model = Estimator(3, init=init, n_init=3, random_state=np.random.default_rng(0)).fit(pd.DataFrame(data))
    assert starts == []
    assert model.inertia_ == pytest.approx(2.5)


@every_clusterer
def test_assigned_and_edited_centres_are_the_truth(Estimator):
    for model in (Estimator(3).fit(X), Estimator(3)):
        model.cluster_centers_ = X[[100, 0]].copy()
        assert model.predict(X[[0, 100]]).tolist() == [1, 0]
        assert model.transform(X).shape == (150, 2)
        assert "2 clusters, 4 columns" in repr(model.result_)
    model = Estimator(3).fit(X)
    model.cluster_centers_[:] = X[[100, 0, 50]]
    assert model.predict(X[[0, 50, 100]]).tolist() == [1, 2, 0]


def test_too_few_distinct_rows_give_one_convergence_warning_at_the_callers_line():
    with pytest.warns(ConvergenceWarning, match=r"distinct clusters \(2\)") as caught:
        cd.KMeans(3).fit([[0], [0], [1]])
    assert [warning.filename for warning in caught] == [__file__]
    with pytest.warns(UserWarning, match="found only 2") as caught:
        cd.kmeans([0, 0, 1], 3)
    assert caught[0].category is UserWarning


@every_estimator
@pytest.mark.parametrize(
    "holder",
    [np.ndarray.tolist, np.asfortranarray, sparse.csc_array, pd.DataFrame, pl.DataFrame, np.ma.array],
)
def test_containers_agree(Estimator, holder):
    expected = Estimator(3, random_state=0).fit_transform(X)
    assert_allclose(Estimator(3, random_state=0).fit(holder(X)).transform(holder(X)), expected, atol=1e-7)


@every_estimator
def test_columns_in_another_order_are_refused_or_matched(Estimator):
    with pytest.raises(ValueError, match="same order"):
        Estimator(2).fit(FRAME).transform(FRAME[list("badc")])
    # scikit-learn ignores labels that are not strings.
    years = pd.DataFrame(X, columns=[2020, 2021, 2022, 2023])
    model = Estimator(2).fit(years)
    assert_allclose(model.transform(years.iloc[:, ::-1]), model.transform(years))


@every_estimator
def test_a_refit_forgets_the_old_columns(Estimator):
    model = Estimator(2).fit(FRAME).fit(X[:, :3])
    assert model.n_features_in_ == 3
    assert not hasattr(model, "feature_names_in_")
    assert model.result_.feature_names is None


@every_estimator
@pytest.mark.parametrize(
    ("data", "message"),
    [
        (FRAME.assign(c=FRAME.c.where(FRAME.index != 7)), "column 'c', row 7"),
        (FRAME.assign(b="x"), "column 'b'"),
        (np.ma.masked_greater(X, 7.8), "masked"),
        (X.astype(str).astype(object), "text"),
        (X[:, 0], "Reshape your data"),
    ],
)
def test_bad_input_names_its_cause(Estimator, data, message):
    with pytest.raises((ValueError, TypeError), match=message):
        Estimator(2).fit(data)


@pytest.mark.parametrize(
    ("Estimator", "name", "value"),
    [
        (cd.KMeans, "n_clusters", 0),
        (cd.KMeans, "algorithm", "quick"),
        (cd.KMeans, "init", "best"),
        (cd.MiniBatchKMeans, "batch_size", 0),
        (cd.MiniBatchKMeans, "reassignment_ratio", -1),
        (cd.MiniBatchKMeans, "max_no_improvement", -1),
        (cd.PCA, "n_components", "most"),
        (cd.PCA, "n_components", 1.5),
        (cd.PCA, "svd_solver", "quick"),
    ],
)
def test_a_bad_parameter_is_named(Estimator, name, value):
    with pytest.raises(ValueError, match=name):
        Estimator(**{name: value}).fit(X)


@every_estimator
def test_the_result_needs_a_fit_and_survives_pickling(Estimator):
    with pytest.raises(NotFittedError):
        _ = Estimator().result_
    model = Estimator(2).fit(FRAME)
    assert repr(pickle.loads(pickle.dumps(model)).result_) == repr(model.result_)
    assert Estimator.__name__ in model._repr_html_()


def test_pipeline_in_a_grid_search():
    pipeline = make_pipeline(cd.PCA(2), cd.KMeans(random_state=0), LogisticRegression(max_iter=500))
    search = GridSearchCV(pipeline.set_output(transform="pandas"), {"kmeans__n_clusters": [1, 8]}, cv=3)
    assert search.fit(FRAME, Y).best_params_ == {"kmeans__n_clusters": 8}
    assert search.best_score_ > 0.9


@every_estimator
@pytest.mark.parametrize("frame", [False, True])
def test_dask_input_stays_lazy(Estimator, frame):
    lazy = dd.from_pandas(FRAME, 3) if frame else da.from_array(X, (40, 4))
    options = {} if Estimator is cd.PCA else {"init": X[[0, 100]], "tol": 1e-9}
    model, expected = Estimator(2, **options).fit(lazy), Estimator(2, **options).fit(X)
    assert isinstance(model.transform(lazy), da.Array)
    assert_allclose(model.transform(lazy).compute(), expected.transform(X))
    assert model.score(lazy) == pytest.approx(expected.score(X))
    assert (model.n_features_in_, hasattr(model, "feature_names_in_")) == (4, frame)
