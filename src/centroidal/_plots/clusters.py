"""Rows coloured by cluster, with their centres: a histogram, or a scatter plot in two dimensions."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator
from numpy.typing import NDArray

from .. import _input
from .._display.table import column_name, counted
from .._kmeans.result import KMeansResult
from .._kmeans.steps import update
from .._pca import pca
from . import common

MOST_NUMBERED = 30


def clusters(fit: KMeansResult, X: Any, ax: Axes | None) -> Axes:
    (k, d), (_, held) = fit.centers.shape, common.in_memory(X)
    labels, rows = fit.predict(held), _input.open_matching(held, d, fit.feature_names)
    names, title = fit.feature_names or rows.names, counted(k, "cluster")
    if d == 1:
        ax = common.axes(ax, title, column_name(names, 0), "rows" if held is X else "sampled rows")
        _histogram(ax, _dense(common.take(rows, np.arange(rows.n)))[:, 0], labels, fit.centers[:, 0])
        return ax

    index = common.drawn_rows(rows, labels)
    title += common.sample_note(len(index), rows.n, held is X)
    points, centers = common.take(rows, index), fit.centers
    if d == 2 and fit.metric != "cosine":
        points = _dense(points)
        ax = common.axes(ax, title, column_name(names, 0), column_name(names, 1))
    else:
        points, centers = _as_measured(fit, points)
        model = pca(points, min(2, len(index)))
        points, centers = (_two_columns(model.transform(part)) for part in (points, centers))
        if fit.metric == "cosine":
            # Rows that point different ways average to far less than a centre's length of 1.
            present, groups = np.unique(labels[index], return_inverse=True)
            centers[present] = update(points, groups, len(present))
        x, y = (common.component_name(i, model.explained_variance_ratio) for i in range(2))
        ax = common.axes(ax, title, x, y)
    palette = common.colours(k)
    common.scatter(ax, points, palette[labels[index]])
    _mark_centers(ax, centers, palette)
    return ax


def _dense(values: Any) -> NDArray[Any]:
    return np.asarray(values if isinstance(values, np.ndarray) else values.toarray(), np.float64)


def _two_columns(values: NDArray[Any]) -> NDArray[Any]:
    return np.pad(values, [(0, 0), (0, 2 - values.shape[1])])


def _as_measured(fit: KMeansResult, points: Any) -> tuple[Any, NDArray[Any]]:
    """Rows and centres as the fit saw them: standardised, or of length 1."""
    sparse = not isinstance(points, np.ndarray)
    centers, points = fit.centers, points.astype(np.float64)

    def times(values: Any, factors: NDArray[Any]) -> Any:
        return values.multiply(factors).tocsr() if sparse else values * factors

    if fit.scale is not None:
        centers = (centers - (0 if sparse else fit.mean)) / fit.scale
        points = times(points if sparse else points - fit.mean, 1 / fit.scale)
    if fit.metric == "cosine":
        lengths = np.sqrt(np.asarray(times(points, points).sum(axis=1))).reshape(-1, 1)
        points = times(points, 1 / np.where(lengths > 0, lengths, 1))
    return points, centers


def _mark_centers(ax: Axes, centers: NDArray[Any], palette: NDArray[Any]) -> None:
    xs, ys = centers.T
    if len(centers) > MOST_NUMBERED:
        ax.scatter(xs, ys, marker="+", color="black", s=16, linewidths=0.7, zorder=3)
        return
    ax.scatter(xs, ys, s=190, color="white", edgecolors=palette.tolist(), linewidths=2, zorder=3)
    for j, (x, y) in enumerate(centers):
        ax.text(x, y, str(j), ha="center", va="center_baseline", size=8, color="black", zorder=4)


def _histogram(ax: Axes, values: NDArray[Any], labels: NDArray[Any], centers: NDArray[Any]) -> None:
    low, high, k = values.min(), values.max(), len(centers)
    margin = 0 if high - low > 1e-12 * abs(low) else max(0.5, abs(low) * 1e-9)
    count = int(np.clip(2 * len(values) ** 0.5, 10, 100))
    edges = np.linspace(low - margin, high + margin, count + 1)
    if not margin and high - low < 300 and np.array_equal(values, values.round()):
        # Bins that hold unequal numbers of whole values would draw a comb.
        width = np.ceil((high - low) / count)
        edges = np.arange(low - 0.5, high + width, width)
    bins = np.clip(np.searchsorted(edges, values, "right") - 1, 0, len(edges) - 2)
    cells, heights = np.unique(bins * k + labels, return_counts=True)
    bins, owners = np.divmod(cells, k)
    below = np.cumsum(heights) - heights
    palette = common.colours(k)
    bottoms = below - below[np.searchsorted(bins, bins)]
    ax.bar(edges[bins], heights, np.diff(edges)[bins], bottoms, align="edge", color=palette[owners])
    ax.yaxis.set_major_locator(MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10]))
    _mark_centers(ax, np.column_stack([centers, np.full(k, 0.04 * ax.get_ylim()[1])]), palette)
