"""What each result says about itself. A summary is about as long for a huge model as for a small one."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._kmeans.choosing import CLEAR
from .._kmeans.result import KMeansResult
from .._kmeans.sweep import Sweep
from .._pca import PCAResult
from .table import Table, column_name, counted, fixed, magnitudes, numbers, percent

MOST_ROWS = 12
MOST_LINES = 20
MOST_ACROSS = 8
LINE = 100


def _transposed(columns: Sequence[Sequence[str]]) -> tuple[list[str], list[list[str]]]:
    header, *rows = map(list, zip(*columns, strict=True))
    return header, rows


def _width(column: Sequence[str]) -> int:
    return max(map(len, column)) + 2


def _center_columns(fit: KMeansResult, shown: NDArray[np.intp]) -> dict[int, list[str]]:
    """The columns in which the centres shown differ most, by falling difference."""
    centers = np.asarray(fit.centers[shown], np.float64)
    spread = np.ptp(centers, axis=0) / (1 if fit.scale is None else fit.scale)
    order = np.argsort(-spread, kind="stable")[:MOST_LINES].tolist()
    return {j: [column_name(fit.feature_names, j), *numbers(centers[:, j])] for j in order}


def _arranged(columns: list[list[str]], centers: dict[int, list[str]]) -> tuple[list[list[str]], int, bool]:
    """The table's columns, how many of the centres' it holds, and whether clusters run across the page."""
    fitting = int((np.cumsum([_width(c) for c in (*columns, *centers.values())]) <= LINE).sum()) - len(
        columns
    )
    if fitting < len(centers):
        turned = list(map(list, zip(*columns, *(centers[j] for j in sorted(centers)), strict=True)))
        if sum(map(_width, turned)) <= LINE and len(turned) <= MOST_ACROSS + 1:
            return turned, len(centers), True
    kept = sorted(list(centers)[: max(1, fitting)])
    return columns + [centers[j] for j in kept], len(kept), False


def of_kmeans(fit: KMeansResult) -> Table:
    (k, d), n = fit.centers.shape, int(fit.sizes.sum())
    shape = [counted(k, "cluster"), *[counted(n, "row")] * (n > 0), counted(d, "column")]
    title = f"k-means: {', '.join(shape)}"
    title += ", scaled" * (fit.scale is not None) + ", cosine" * (fit.metric == "cosine")
    facts = []
    if fit.n_iter:
        inertia, distortion = (magnitudes([cost], 6)[0] for cost in (fit.inertia, fit.distortion))
        ending = "converged after" if fit.converged else "NOT converged after"
        best = f", best of {len(fit.restarts)} starts" * (len(fit.restarts) > 1)
        facts.append(
            f"inertia {inertia}, distortion {distortion}; {ending} {counted(fit.n_iter, 'step')}{best}"
        )

    shown = np.arange(k) if k <= MOST_ROWS else np.argsort(-fit.sizes, kind="stable")[: MOST_ROWS - 2]
    columns = [["cluster", *map(str, shown)]]
    if n:
        columns.append(["size", *(f"{size:,}" for size in fit.sizes[shown])])
        columns.append(["error share", *map(percent, fit.cluster_inertias[shown] / (fit.inertia or 1))])
    columns, count, turned = _arranged(columns, _center_columns(fit, shown))
    omitted = []
    if len(shown) < k:
        omitted.append(
            f"the {len(shown)} largest of {k:,} clusters" if n else f"{len(shown)} of {k:,} clusters"
        )
    if count < d:
        omitted.append(f"the {count} of {d:,} columns in which they differ most")
    footnote = f"Shown: {' and '.join(omitted)}." if omitted else ""
    return Table(title, facts, *_transposed(columns), footnote, prose=0 if turned else None)


def verdict(sweep: Sweep) -> str:
    """The choice of k, and how clear it was."""
    clarities = dict(zip(sweep.ks.tolist(), sweep.clarities.tolist(), strict=True))
    clarity = clarities.pop(sweep.best_k, np.nan)
    rivals = {k: value for k, value in clarities.items() if value > 0}
    rival = max(rivals, key=rivals.__getitem__, default=None)
    if np.isnan(clarity):
        nearest = "" if rival is None else f" (the nearest is k={rival}, with clarity {rivals[rival]:.2f})"
        return f"no clear elbow, so best_k is {sweep.best_k}{nearest}"
    strength = "very clear" if clarity >= 2 * CLEAR else "clear" if clarity >= 1.2 * CLEAR else "faint"
    also = f"; k={rival} is an elbow too ({rivals[rival]:.2f})" if rival and rivals[rival] >= CLEAR else ""
    return f"best_k is {sweep.best_k}, a {strength} elbow (clarity {fixed(clarity, 2)}){also}"


def of_sweep(sweep: Sweep) -> Table:
    ks, shown = sweep.ks, np.arange(len(sweep.ks))
    footnote = f"Clarity: the curve's slope before k over that after it; elbows start at {CLEAR}."
    if len(ks) > MOST_LINES:
        near = np.searchsorted(ks, sweep.best_k) + np.arange(-3, 4)
        clearest = np.argsort(-sweep.clarities)[:3]
        spaced = np.linspace(0, len(ks) - 1, MOST_LINES - 10).round()
        shown = np.intersect1d(shown, np.concatenate([near, clearest, spaced])).astype(np.intp)
        footnote = f"Shown: {len(shown)} of {len(ks):,} values of k. {footnote}"
    columns = [
        ["k", *map(str, ks[shown])],
        ["inertia", *magnitudes(sweep.inertias[shown])],
        ["distortion", *magnitudes(sweep.distortions[shown])],
        ["Calinski-Harabasz", *(fixed(value, 1) for value in sweep.calinski_harabasz[shown])],
        ["silhouette", *(fixed(value, 3) for value in sweep._silhouettes_at(ks[shown]))],
        ["clarity", *(fixed(value, 2) for value in sweep.clarities[shown])],
    ]
    marked = next((row for row, k in enumerate(ks[shown]) if k == sweep.best_k), None)
    title = f"k-means sweep: k from {ks[0]} to {ks[-1]}"
    return Table(title, [verdict(sweep)], *_transposed(columns), footnote, marked)


def _leading_weights(component: NDArray[Any], names: Sequence[Any] | None, room: int) -> str:
    parts: list[str] = []
    for j in np.argsort(-abs(component).round(12), kind="stable")[:3].tolist():
        part = f"{component[j]:+.2f} {column_name(names, j)}"
        room -= len(part) + 2
        if parts and (room < 0 or abs(component[j]) < 0.005):
            break
        parts.append(part)
    return ", ".join(parts)


def of_pca(model: PCAResult) -> Table:
    r, d = model.components.shape
    title = f"PCA: {counted(r, 'component')}, {counted(model.n_samples, 'row')}, {counted(d, 'column')}"
    title += ", scaled" * bool((model.scale != 1).any()) + ", whitened" * (model.whitening is not None)
    ratios = model.explained_variance_ratio
    shown = np.arange(r) if r <= MOST_ROWS else np.append(np.arange(MOST_ROWS - 2), r - 1)
    columns = [
        ["component", *(f"PC{i + 1}" for i in shown)],
        ["variance", *magnitudes(model.explained_variance[shown])],
        ["share", *map(percent, ratios[shown])],
        ["cumulative", *map(percent, np.cumsum(ratios)[shown])],
    ]
    room = LINE - sum(map(_width, columns))
    weights = (_leading_weights(model.components[i], model.feature_names, room) for i in shown)
    columns.append(["largest weights", *weights])
    footnote = f"Shown: the first {len(shown) - 1} components and the last." * (len(shown) < r)
    facts = [f"retains {percent(ratios.sum())} of the variance"]
    return Table(title, facts, *_transposed(columns), footnote, prose=len(columns) - 1)
