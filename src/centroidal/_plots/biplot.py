"""Rows in the first two components, with an arrow for each of the columns that weigh most in them."""

from dataclasses import replace
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patheffects import withStroke
from numpy.typing import NDArray

from .. import _input
from .._display.table import column_name
from .._pca import PCAResult
from . import common

MOST_ARROWS = 15
MOST_IN_LEGEND = 12


def biplot(model: PCAResult, X: Any, labels: Any, ax: Axes | None) -> Axes:
    if model.n_components < 2:
        raise ValueError(f"a biplot needs two components, but the model has {model.n_components}")
    places, held = common.in_memory(X)
    rows = _input.open_matching(held, len(model.mean), model.feature_names)
    legend, groups = ([], None) if labels is None else _groups(labels, rows.n, places)
    index = common.drawn_rows(rows, groups)
    leading = replace(
        model,
        components=model.components[:2],
        explained_variance=model.explained_variance[:2],
        whitening=None if model.whitening is None else model.whitening[:2],
    )
    scores = leading.transform(common.take(rows, index))

    title = "Biplot" + common.sample_note(len(index), rows.n, held is X)
    if rows.d > MOST_ARROWS:
        title += f", {MOST_ARROWS} of {rows.d:,} columns"
    x, y = (common.component_name(i, model.explained_variance_ratio) for i in range(2))
    ax = common.axes(ax, title, x, y)
    palette = common.colours(len(legend))
    common.scatter(ax, scores, None if groups is None else palette[groups[index]])
    _arrows(ax, leading.loadings, scores, model.feature_names or rows.names)
    if 0 < len(legend) <= MOST_IN_LEGEND:
        dots = [Line2D([], [], marker="o", linestyle="", color=colour) for colour in palette]
        # Set afterwards, because Matplotlib would drop a label that starts with an underscore.
        for i, text in enumerate(ax.legend(dots, ["-"] * len(dots), fontsize="small").get_texts()):
            text.set(text=column_name(legend, i), parse_math=False)
    return ax


def _groups(labels: Any, n: int, places: NDArray[np.intp] | None) -> tuple[list[Any], NDArray[np.intp]]:
    array, n = np.asarray(labels), n if places is None else int(places[-1]) + 1
    if array.shape != (n,):
        raise ValueError(f"labels must have one entry for each of {n} rows, not shape {array.shape}")
    array = array if places is None else array[places]
    # Text mixed with missing values does not sort.
    kinds, groups = np.unique(array.astype(str) if array.dtype == object else array, return_inverse=True)
    return kinds.tolist(), groups


def _arrows(ax: Axes, loadings: NDArray[Any], scores: NDArray[Any], names: Any) -> None:
    """One factor stretches all the arrows to the cloud, so their directions and relative lengths are true."""
    shown = np.argsort(-np.hypot(*loadings.T), kind="stable")[:MOST_ARROWS]
    reach = np.maximum(np.quantile(abs(scores), 0.99, axis=0), 0.6 * abs(scores).max(axis=0))
    longest = (abs(loadings[shown]) / np.where(reach > 0, reach, np.inf)).max()
    tips = loadings[shown] * (0.9 / longest if longest else 1)
    captions = [column_name(names, j) for j in shown.tolist()]
    room = np.copysign([0.02 * len(caption) for caption in captions], tips[:, 0]) * np.ptp(scores[:, 0])
    ax.update_datalim(np.column_stack([tips[:, 0] + room, 1.1 * tips[:, 1]]))
    ax.autoscale_view()
    for draw in (ax.axhline, ax.axvline):
        draw(0, color="0.8", linewidth=0.7, zorder=0)
    places = tips.copy()
    gap = 0.042 * np.ptp(ax.get_ylim())
    for side in (tips[:, 0] >= 0, tips[:, 0] < 0):
        places[side, 1] = _spread(tips[side, 1], gap)
    ax.update_datalim(places)
    ax.autoscale_view()
    arrow = {"arrowstyle": "-|>", "color": "0.15", "shrinkA": 0, "shrinkB": 0}
    halo = [withStroke(linewidth=2.5, foreground="white")]
    for caption, tip, place in zip(captions, tips, places, strict=True):
        right = tip[0] >= 0
        ax.annotate("", tuple(tip), (0, 0), arrowprops=arrow)
        ax.plot(*np.transpose([tip, place]), color="0.5", linewidth=0.5)
        ax.annotate(
            caption, tuple(place), (3 if right else -3, 0), textcoords="offset points",
            ha="left" if right else "right", va="center", size="small", color="black", parse_math=False,
            path_effects=halo,
        )  # fmt: skip


def _spread(heights: NDArray[Any], gap: float) -> NDArray[Any]:
    """The nearest heights, in the same order, that are at least `gap` apart."""
    from scipy.optimize import isotonic_regression

    order, steps = np.argsort(heights), gap * np.arange(len(heights))
    spread = heights.copy()
    if len(heights):
        spread[order] = isotonic_regression(heights[order] - steps).x + steps
    return spread
