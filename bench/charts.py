"""Results as pictures."""

from pathlib import Path

from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import LogLocator, NullFormatter

from .contenders import MODULES, OURS
from .jobs import JOBS
from .jobs.base import Job
from .results import Results, Row, worst_and_mean

MET, SHORT, LOST = "#1f77b4", "#e69f00", "#c1272d"
STYLE = {"font.size": 9, "text.parse_math": False, "axes.spines.top": False, "axes.spines.right": False}
MARKERS = dict(zip(MODULES, "*osD^vP<", strict=True))


def _ratio_panel(ax: Axes, job: Job, rows: list[Row]) -> None:
    for y, row in enumerate(rows):
        color = LOST if row.ratio < 1 else SHORT if row.ratio < job.worst_target else MET
        ax.barh(y, row.ratio - 1, left=1, height=0.7, color=color)
        label = f"{row.ratio:.2f}x{'†' * row.mixed} {row.fastest}" + (
            "" if row.ours["ok"] else ", fails its check"
        )
        ax.annotate(
            label,
            (max(row.ratio, 1), y),
            (4, 0),
            textcoords="offset points",
            va="center",
            fontsize=8,
            bbox={"facecolor": "white", "linewidth": 0, "pad": 0},
            color="black" if row.ours["ok"] else LOST,
        )
    worst, mean = worst_and_mean(rows)
    title = job.title + " (peers that converge)" * bool(job.fixed_step_peers)
    ax.set_title(
        f"{title}: worst {worst:.2f}x, geometric mean {mean:.2f}x", loc="left", weight="bold", size=10
    )
    ax.set_yticks(range(len(rows)), [row.name for row in rows], fontsize=8)
    ax.set_ylim(len(rows) - 0.4, -0.6)
    ax.axvline(1, color="black", linewidth=0.8)
    ax.axvline(job.worst_target, color="grey", linestyle="--", linewidth=0.8, zorder=0)


def ratio_chart(jobs: dict[str, list[Row]], caption: str) -> Figure:
    """A bar a case, growing right from 1x for a win and left for a loss."""
    heights = [len(rows) + 0.2 for rows in jobs.values()]
    figure = Figure(figsize=(9, 0.19 * sum(heights) + 0.4 * len(jobs) + 1.2), layout="constrained")
    axes = figure.subplots(len(jobs), sharex=True, squeeze=False, height_ratios=heights)[:, 0]
    for ax, (name, rows) in zip(axes, jobs.items(), strict=True):
        _ratio_panel(ax, JOBS[name], rows)
    ratios = [row.ratio for rows in jobs.values() for row in rows]
    ax.set(xscale="log", xlim=(0.8 * min(1, *ratios), 3 * max(2, *ratios)))
    ax.xaxis.set(major_locator=LogLocator(subs=(1, 2, 5)), minor_formatter=NullFormatter())
    ax.xaxis.set_major_formatter("{x:g}x")
    mixed = any(row.mixed for rows in jobs.values() for row in rows)
    ax.set_xlabel(
        "fastest peer's time / ours; dashes mark the worst-case target" + "\n† from different runs" * mixed
    )
    figure.suptitle(f"Speed of {OURS} over the fastest peer on each case\n{caption}")
    return figure


def quality_chart(job: Job, rows: list[Row]) -> Figure:
    """Time against inertia, a panel a case."""
    columns = min(3, len(rows))
    lines = -(-len(rows) // columns)
    figure = Figure(figsize=(10, 2.5 * lines + 1), layout="constrained")
    styles = {
        name: {
            "marker": marker,
            "color": f"C{index}",
            "markersize": 13 if name == OURS else 6,
            "linestyle": "",
        }
        for index, (name, marker) in enumerate(MARKERS.items())
        if any("excess" in row.outcomes.get(name, {}) for row in rows)
    }
    for index, row in enumerate(rows):
        ax = figure.add_subplot(lines, columns, index + 1, xscale="log")
        ax.axhline(0, color="grey", linestyle="--", linewidth=0.8)
        for name, outcome in row.outcomes.items():
            if "excess" in outcome:
                ax.plot(outcome["ms"], 100 * outcome["excess"], alpha=0.8, **styles[name])
        ax.set_title(row.name.replace(" ", "\n", 1), size=9)
        ax.margins(0.15)
        ax.xaxis.set(major_locator=LogLocator(subs=(1, 3)), minor_formatter=NullFormatter())
        ax.xaxis.set_major_formatter("{x:g}")
    handles = [Line2D([], [], label=name, **style) for name, style in styles.items()]
    figure.legend(handles=handles, loc="outside right center", frameon=False)
    figure.suptitle(f"{job.title}: time and inertia (lower left is better)")
    figure.supxlabel("milliseconds", size=10)
    figure.supylabel(f"% above {job.inertia_baseline}", size=10)
    return figure


def draw(results: Results, suite: str, folder: Path) -> list[str]:
    """Save a suite's charts, and return their file names."""
    jobs, figures = results.rows(suite), {}
    compared = {name: kept for name, rows in jobs.items() if (kept := [row for row in rows if row.ratio])}
    with rc_context(STYLE):
        if compared:
            runs = {row.ours["run"] for rows in compared.values() for row in rows}
            hardware = "\n".join(sorted({results.runs[run]["hardware"] for run in runs}))
            figures[f"{suite}.png"] = ratio_chart(compared, hardware)
        for name, rows in jobs.items():
            if JOBS[name].inertia_baseline:
                figures[f"{suite}-{name}.png"] = quality_chart(JOBS[name], rows)
        for file, figure in figures.items():
            figure.savefig(folder / file, dpi=120)
    return list(figures)
