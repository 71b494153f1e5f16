"""Axes, colours and samples of rows, as every plot needs them."""

from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import hsv_to_rgb
from numpy.typing import NDArray

from .. import _kernels
from .._input import is_lazy
from .._kernels.rows import Rows

MOST_POINTS = 20_000
MOST_VALUES = 10_000_000
FEWEST_OF_A_GROUP = 20


def axes(ax: Axes | None, title: str, x: str, y: str) -> Axes:
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.subplots(layout="constrained")[1]
    ax.set_title(title, parse_math=False)
    ax.set_xlabel(x, parse_math=False)
    ax.set_ylabel(y, parse_math=False)
    return ax


def colours(count: int) -> NDArray[np.float64]:
    if count <= 10:
        return np.array(colormaps["tab10"](np.arange(count)))[:, :3]
    # Steps of the golden ratio keep neighbouring numbers, which are often neighbouring clusters, unlike.
    i = np.arange(count)
    return np.array(hsv_to_rgb(np.column_stack([i * 0.618034 % 1, 0.85 - i % 2 * 0.3, 0.9 - i % 3 * 0.14])))


def in_memory(X: Any) -> tuple[NDArray[np.intp] | None, Any]:
    """Of a Dask collection, the places and values of evenly spaced rows, the last included. Otherwise `X`."""
    if not is_lazy(X):
        return None, X
    from .._dask import spaced_rows

    return spaced_rows(X, _most_rows)


def _most_rows(d: int) -> int:
    return max(100, min(MOST_POINTS, MOST_VALUES // d))


def take(rows: Rows, index: NDArray[np.intp]) -> Any:
    return _kernels.kmeans.subset(rows, index).source


def drawn_rows(rows: Rows, groups: NDArray[Any] | None) -> NDArray[np.intp]:
    """The rows to draw, rising: all of a small input, or else a sample in which no group vanishes."""
    most = MOST_POINTS if rows.sparse else _most_rows(rows.d)
    odds: Any = most / rows.n
    if groups is not None:
        sizes = np.bincount(groups)
        odds = np.maximum(odds, min(FEWEST_OF_A_GROUP, most / len(sizes)) / np.maximum(sizes, 1))[groups]
    return np.flatnonzero(np.random.default_rng(0).random(rows.n) < odds)


def scatter(ax: Axes, points: NDArray[Any], colour: NDArray[Any] | None) -> None:
    """Many points are drawn small and in random order, so that no group hides another."""
    count = len(points)
    order = np.random.default_rng(0).permutation(count)
    ax.scatter(
        points[order, 0], points[order, 1], s=np.clip(2500 / count**0.7, 3, 22), alpha=0.75, linewidths=0,
        color="0.65" if colour is None else colour[order], rasterized=count > 2000,
    )  # fmt: skip


def sample_note(shown: int, n: int, whole: bool) -> str:
    """For a title. If the input was not held `whole`, its `n` rows are a sample already."""
    return " (sampled rows)" if not whole else f" ({shown:,} of {n:,} rows)" if shown < n else ""


def component_name(index: int, ratios: NDArray[Any]) -> str:
    return f"PC{index + 1} ({ratios[index]:.1%} of the variance)" if index < len(ratios) else ""
