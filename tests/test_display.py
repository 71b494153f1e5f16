import dataclasses
from xml.etree import ElementTree

import dask.array as da
import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_wine, make_blobs

import centroidal as cd

RANDOM = np.random.default_rng(0)
SMALL = pd.DataFrame({"Income (k$) <b>": [0, 2, 10, 14, 12], "$a$_b & c": [1, 1, 5, 5, 5]})


def test_kmeans_summary():
    assert repr(cd.kmeans(SMALL, 2, init=SMALL[1:3])).splitlines() == [
        "k-means: 2 clusters, 5 rows, 2 columns",
        "inertia 10.0000, distortion 2.00000; converged after 1 step",
        "",
        "cluster  size  error share  Income (k$) <b>  $a$_b & c",
        "      0     2        20.0%             1.00      1.000",
        "      1     3        80.0%            12.00      5.000",
    ]


def test_a_fit_that_was_cut_off_says_so():
    assert "NOT converged" in repr(cd.kmeans(RANDOM.random((500, 3)), 9, refine=False, max_iter=1))


def test_a_modest_table_shows_every_column():
    wine = load_wine(as_frame=True).data
    text = repr(cd.kmeans(wine, 3, scale=True))
    assert all(name in text for name in wine.columns)
    assert "Shown" not in text


def test_centres_far_from_zero_can_be_told_apart():
    text = repr(cd.kmeans([1e9 + 0.25, 1e9 + 0.75], 2))
    assert "1,000,000,000.25" in text
    assert "1,000,000,000.75" in text


def test_pca_summary():
    lines = repr(cd.pca(pd.DataFrame({"a": [-3, 3, 0, 0], "b": [0, 0, 1, -1]}))).splitlines()
    assert lines[:2] == ["PCA: 2 components, 4 rows, 2 columns", "retains 100.0% of the variance"]
    assert lines[4].split() == ["PC1", "6.0000", "90.0%", "90.0%", "+1.00", "a"]


def test_a_sweep_marks_its_choice_and_says_how_clear_it_was():
    sweep = cd.elbow(make_blobs(300, centers=20 * np.eye(4), random_state=0)[0], range(1, 40), random_state=0)
    lines = repr(sweep).splitlines()
    assert lines[1].startswith("best_k is 4, a very clear elbow")
    [marked] = [line.replace(",", "").split() for line in lines if line.endswith("<- best")]
    columns = sweep.ks, sweep.inertias, sweep.distortions, sweep.calinski_harabasz, sweep.silhouettes
    expected = [column[3] for column in (*columns, sweep.clarities)]
    assert list(map(float, marked[:6])) == pytest.approx(expected, rel=1e-3)
    assert len(lines) < 26
    assert sweep._repr_html_().count("font-weight:bold") == 6


def test_a_sweep_without_clusters_says_so():
    text = repr(cd.elbow(RANDOM.normal(size=(500, 5)), range(2, 6), random_state=0))
    assert "no clear elbow, so best_k is 1" in text
    assert "<- best" not in text


@pytest.mark.parametrize("result", [cd.kmeans(SMALL, 2), cd.pca(SMALL)], ids=["kmeans", "pca"])
def test_names_stay_text(result):
    shown = "".join(ElementTree.fromstring(result._repr_html_().replace("<br>", "<br/>")).itertext())
    assert all(name in shown for name in SMALL.columns)
    odd = dataclasses.replace(result, feature_names=("two\nlines\x1b[2J", ("x" * 500, 1)))
    assert len(repr(odd).splitlines()) == len(repr(result).splitlines())
    assert "\x1b" not in repr(odd)
    assert len(repr(odd)) < 500


@pytest.mark.parametrize(
    "make",
    [
        lambda: cd.kmeans(RANDOM.random((1000, 40)), 1000, refine=False),
        lambda: cd.kmeans(RANDOM.random((20, 25_000)), 5, refine=False),
        lambda: cd.pca(RANDOM.random((30, 25_000))),
        lambda: cd.kmeans(RANDOM.random((50, 3)) * 1e100, 4),
        lambda: cd.pca(RANDOM.random((50, 3)) * 1e-100),
        lambda: cd.kmeans([[0]], 1),
        lambda: cd.pca(np.zeros((3, 2))),
        lambda: cd.PCA(0).fit(SMALL).result_,
        lambda: cd.elbow([1, 2, 3], [1]),
        lambda: cd.elbow([0, 0, 0, 5, 5, 5], [1, 2]),
        lambda: cd.kmeans(da.from_array(RANDOM.random((50, 3)), (20, 3)), 2),
    ],
)
@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_summaries_stay_short_at_the_extremes(make):
    result = make()
    lines = repr(result).splitlines()
    assert 4 <= len(lines) <= 28
    assert max(map(len, lines)) <= 100
    assert "nan" not in repr(result)
    assert len(result._repr_html_()) < 12_000
