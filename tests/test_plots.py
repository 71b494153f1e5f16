import io

import dask.array as da
import dask.dataframe as dd
import matplotlib
import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.datasets import make_blobs

import centroidal as cd

X = make_blobs(300, centers=20 * np.eye(4), random_state=0)[0]
NAMES = ["Income (k$) <b> $", r"$\bad{$_b"]  # as mathematics, the second would not even parse
FRAME = pd.DataFrame(X[:, :2], columns=NAMES)


@pytest.fixture
def ax():
    axes = Figure(dpi=30).subplots()
    yield axes
    axes.figure.savefig(io.BytesIO())


def by_first_column(points):
    return points[np.argsort(points[:, 0])]


def rows_of(collection):
    return by_first_column(np.asarray(collection.get_offsets()))


def test_without_axes_a_figure_is_made():
    matplotlib.use("agg")
    from matplotlib import pyplot

    axes = cd.pca(X).plot()
    assert axes.figure is pyplot.gcf()
    pyplot.close(axes.figure)


def test_elbow_marks_the_choice(ax):
    sweep = cd.elbow(X, range(1, 8), random_state=0)
    assert sweep.plot(ax) is ax
    curve, ring = ax.lines
    assert_allclose(curve.get_xydata(), np.column_stack([sweep.ks, sweep.distortions]))
    assert_allclose(ring.get_xydata(), [[4, sweep[4].distortion]])


def test_no_elbow_is_marked_on_noise(ax):
    cd.elbow(np.random.default_rng(0).normal(size=(500, 5)), range(1, 5), random_state=0).plot(ax)
    assert (ax.get_title(), len(ax.lines)) == ("No clear elbow", 1)


def test_cost_by_step_and_by_restart(ax):
    fit = cd.kmeans(X, 9, refine=False, n_init=5, random_state=0)
    assert fit.plot_history(ax) is fit.plot_restarts(ax) is ax
    history, restarts, kept = (line.get_ydata() for line in ax.lines)
    assert_allclose(history, fit.history)
    assert_allclose(restarts, fit.restarts)
    assert_allclose(kept, fit.inertia)


def test_two_columns_are_drawn_in_their_own_units_under_their_own_names(ax):
    fit = cd.kmeans(FRAME, 3, scale=True)
    assert fit.plot(FRAME[NAMES[::-1]], ax) is ax
    points, centers = ax.collections
    assert_allclose(rows_of(points), by_first_column(X[:, :2]))
    assert_allclose(centers.get_offsets(), fit.centers)
    colours = points.get_facecolors()[:, :3]
    assert_allclose(colours, centers.get_edgecolors()[fit.predict(np.asarray(points.get_offsets())), :3])
    assert [ax.get_xlabel(), ax.get_ylabel()] == NAMES


@pytest.mark.parametrize("holder", [np.asarray, sparse.csr_array, lambda data: da.from_array(data, (99, 4))])
@pytest.mark.parametrize("scale", [False, True])
def test_wider_rows_go_through_pca(ax, holder, scale):
    data = X * [1, 2, 3, 4]
    fit, model = cd.kmeans(data, 4, scale=scale), cd.pca(data, 2, scale=scale)
    points, centers = fit.plot(holder(data), ax).collections
    assert_allclose(rows_of(points), by_first_column(model.transform(data)), atol=1e-6)
    assert_allclose(centers.get_offsets(), model.transform(fit.centers), atol=1e-6)


def test_one_column_is_a_histogram_of_every_row(ax):
    cd.kmeans(X[:, 0], 2).plot(X[:, 0], ax)
    assert sum(bar.get_height() for bar in ax.patches) == len(X)
    assert len({bar.get_facecolor() for bar in ax.patches}) == 2


def test_a_million_rows_are_sampled_without_losing_a_tiny_cluster(ax):
    data = np.random.default_rng(0).random((10**6, 2))
    data[:3] += 1000
    points = rows_of(cd.kmeans(data, 2, init=data[2:4]).plot(data, ax).collections[0])
    assert len(points) < 25_000
    assert (points[:, 0] > 1000).sum() == 3
    assert "of 1,000,000 rows" in ax.get_title()


@pytest.mark.parametrize(
    ("data", "k", "options"),
    [
        (X, 1, {}),
        (X, 50, {}),
        ([[1, 2, 3]], 1, {}),
        (np.ones(5), 1, {}),
        (1e15 + np.arange(5) / 8, 2, {}),
        (sparse.csr_array(X), 3, {"metric": "cosine"}),
        (dd.from_pandas(FRAME, 2), 3, {}),
    ],
)
def test_awkward_data_shows_every_centre(ax, data, k, options):
    centers = cd.kmeans(data, k, **options).plot(data, ax).collections[-1].get_offsets()
    assert centers.shape == (k, 2)
    assert np.isfinite(centers).all()


@pytest.mark.parametrize("d", [4, 60])
def test_retained_variance(ax, d):
    model = cd.pca(np.random.default_rng(0).normal(size=(100, d)))
    assert model.plot(ax) is ax
    assert_allclose(ax.lines[0].get_ydata(), np.cumsum(model.explained_variance_ratio))


def test_biplot_arrows_are_the_loadings(ax):
    model = cd.pca(FRAME)
    assert model.biplot(FRAME, ["_a", NAMES[1], None] * 100, ax) is ax
    assert_allclose(rows_of(ax.collections[0]), by_first_column(model.transform(FRAME)))
    arrows, captions = ax.texts[::2], [text.get_text() for text in ax.texts[1::2]]
    stretch = np.array([arrow.xy for arrow in arrows]) / model.loadings[[NAMES.index(c) for c in captions]]
    assert_allclose(stretch, abs(stretch[0, 0]))
    assert {text.get_text() for text in ax.get_legend().get_texts()} == {"_a", NAMES[1], "None"}


def test_biplot_of_wide_sparse_rows_draws_few_arrows(ax):
    data = sparse.csr_array(np.random.default_rng(0).random((50, 3000)) < 0.01)
    assert len(cd.pca(data, 3, whiten=True).biplot(data, ax=ax).texts) == 2 * 15


def test_biplot_refusals(ax):
    with pytest.raises(ValueError, match="two components"):
        cd.pca(X, 1).biplot(X, ax=ax)
    with pytest.raises(ValueError, match="one entry for each"):
        cd.pca(X).biplot(X, [0, 1], ax)


@pytest.mark.parametrize("count", [299, 301])
def test_labels_of_lazy_rows_must_match_their_number(count):
    with pytest.raises(ValueError, match="each of 300 rows"):
        cd.pca(X).biplot(da.from_array(X, (99, 4)), np.zeros(count))
