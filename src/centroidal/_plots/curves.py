"""One number against a count: of clusters, steps, restarts or components."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator, MaxNLocator, PercentFormatter

from .._kmeans.result import KMeansResult
from .._kmeans.sweep import Sweep
from .._pca import PCAResult
from .common import axes

MOST_MARKERS = 40


def _counting_axes(ax: Axes | None, title: str, x: str, y: str) -> Axes:
    ax = axes(ax, title, x, y)
    ax.xaxis.set_major_locator(MaxNLocator(12, integer=True, steps=[1, 2, 5, 10], min_n_ticks=1))
    ax.grid(alpha=0.25)
    ax.set_axisbelow(True)
    return ax


def _line(ax: Axes, x: Any, y: Any, **style: Any) -> None:
    ax.plot(x, y, marker="o" if len(x) <= MOST_MARKERS else "", markersize=4, **style)


def _ring(ax: Axes, x: float, y: float, label: str) -> None:
    ax.plot(x, y, "o", markersize=13, markerfacecolor="none", markeredgewidth=2, color="C3", label=label)
    ax.legend()


def elbow(sweep: Sweep, ax: Axes | None) -> Axes:
    ks, costs = sweep.ks, sweep.distortions
    chosen = np.flatnonzero((ks == sweep.best_k) & ~np.isnan(sweep.clarities))
    title = f"Elbow at k = {sweep.best_k}" if len(chosen) else "No clear elbow"
    ax = _counting_axes(ax, title, "number of clusters, k", "distortion")
    _line(ax, ks, costs)
    # On a linear scale the first few drops would flatten a later elbow out of sight.
    if 0 < 20 * costs.min() < costs.max():
        ax.set_yscale("log")
        ax.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if costs.max() < 1000 * costs.min() else (1,)))
        ax.yaxis.set_major_formatter("{x:g}")
        ax.yaxis.set_minor_formatter("")
    for i in chosen:
        _ring(ax, ks[i], costs[i], f"k = {ks[i]}, clarity {sweep.clarities[i]:.2f}")
    return ax


def history(fit: KMeansResult, ax: Axes | None) -> Axes:
    title = "Cost by step" + " (not converged)" * (not fit.converged)
    ax = _counting_axes(ax, title, "step of the final run", "distortion")
    _line(ax, np.arange(1, fit.n_iter + 1), fit.history)
    ax.ticklabel_format(axis="y", useOffset=False)
    return ax


def restarts(fit: KMeansResult, ax: Axes | None) -> Axes:
    ax = _counting_axes(ax, "Cost by restart", "restart", "inertia")
    ax.plot(np.arange(1, len(fit.restarts) + 1), fit.restarts, "o", markersize=5)
    ax.ticklabel_format(axis="y", useOffset=False)
    if len(fit.restarts):
        best = float(fit.restarts.min())
        _ring(ax, int(fit.restarts.argmin()) + 1, best, "kept")
        # Starts that found the same optimum differ by rounding, which must not fill the picture.
        if np.ptp(fit.restarts) < 1e-3 * best:
            ax.set_ylim(best * 0.999, best * 1.002)
    return ax


def variance(model: PCAResult, ax: Axes | None) -> Axes:
    ratios, counts = model.explained_variance_ratio, np.arange(1, model.n_components + 1)
    title = f"Retained variance: {ratios.sum():.1%}"
    ax = _counting_axes(ax, title, "component", "share of the variance")
    if len(counts) <= MOST_MARKERS:
        ax.bar(counts, ratios, color="C0", alpha=0.6, label="each")
    else:
        ax.stairs(ratios, np.arange(len(counts) + 1) + 0.5, fill=True, color="C0", alpha=0.6, label="each")
    _line(ax, counts, np.cumsum(ratios), color="C1", label="cumulative")
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    ax.set_ylim(0, 1.04)
    ax.legend()
    return ax
