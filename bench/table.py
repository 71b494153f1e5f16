"""Results as Markdown."""

from dataclasses import replace
from typing import Any

from .contenders import MODULES, OURS
from .jobs import JOBS
from .jobs.base import Job
from .results import Record, Results, Row, worst_and_mean

LEGEND = (
    "A ratio is the fastest peer's time over ours; one in **bold** misses its target, and one below 1 is a "
    "loss. Times are in milliseconds: the best of three or more runs after a warm-up, or for seeded jobs the "
    "mean over seeds. ~ marks a peer that was run only once, being over twice as slow as the fastest on a "
    "long case."
)
MIXED = "† The two sides of this ratio come from different runs."


def number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def markdown(rows: list[dict[str, Any]]) -> str:
    columns = list(dict.fromkeys(column for row in rows for column in row))
    lines = [columns, ["---"] * len(columns)]
    for row in rows:
        cells = (row.get(column, "") for column in columns)
        lines.append([number(cell) if isinstance(cell, float) else str(cell) for cell in cells])
    return "\n".join("| " + " | ".join(cell.replace("|", r"\|") for cell in line) + " |" for line in lines)


def _ratio(ratio: float | None, target: float | None, mixed: bool) -> str:
    if ratio is None:
        return ""
    text = f"**{ratio:.2f}x**" if target and ratio < target else f"{ratio:.2f}x"
    return text + "†" * mixed


def _time(outcome: Record) -> str:
    if "ms" not in outcome:
        return "failed" if outcome else ""
    return "~" * (outcome["runs"] == 1) + number(outcome["ms"])


def _quality(outcome: Record) -> str:
    if "error" in outcome:
        return f"**FAILED: {' '.join(outcome['error'].split())[:120]}**"
    return "" if not outcome else outcome["quality"] if outcome["ok"] else f"**FAILS: {outcome['quality']}**"


def _against_all(job: Job, row: Row) -> Row:
    return replace(row, rivals=job.peers + job.fixed_step_peers)


def case_line(job: Job, row: Row) -> str:
    """One case in a line, for the terminal."""
    peer = f"{row.fastest} {_time(row.outcomes[row.fastest])} ms" if row.fastest else ""
    ours = f"{OURS} {_time(row.ours)} ms" if "ms" in row.ours else ""
    verdict = f"{_ratio(row.ratio, None, row.mixed):>8}  {_quality(row.ours)}"
    return f"{job.title:<12}{row.name:<52}{peer:<24}{ours:<21}{verdict}"


def _summary_line(title: str, job: Job, rows: list[Row]) -> dict[str, str]:
    worst, mean = worst_and_mean(rows) or (None, None)
    mixed = any(row.mixed for row in rows)
    verdicts = [row.ours.get("ok", False) for row in rows if row.ours]
    return {
        "job": title,
        "cases": str(sum(row.ratio is not None for row in rows)),
        "worst case": _ratio(worst, job.worst_target, mixed),
        "geometric mean": _ratio(mean, job.mean_target, mixed),
        "targets": ", ".join(f"{target}x" for target in (job.worst_target, job.mean_target) if target),
        "losses": str(sum(row.ratio < 1 for row in rows if row.ratio)),
        "results right": f"{sum(verdicts)} of {len(verdicts)}",
    }


def summary(jobs: dict[str, list[Row]]) -> str:
    lines = []
    for name, rows in jobs.items():
        job = JOBS[name]
        lines.append(_summary_line(job.title, job, rows))
        if job.fixed_step_peers:
            strict = [_against_all(job, row) for row in rows]
            lines.append(_summary_line(f"{job.title}, counting fixed-step peers", job, strict))
    return markdown(lines) + f"\n\n{MIXED}" * any("†" in line["worst case"] for line in lines)


def _job_table(job: Job, rows: list[Row]) -> str:
    present = [name for name in MODULES if any(name in row.outcomes for row in rows)]
    lines = []
    for row in rows:
        line = {"case": row.name, "ratio": _ratio(row.ratio, job.worst_target, row.mixed)}
        if job.fixed_step_peers:
            strict = _against_all(job, row)
            line["counting fixed-step peers"] = _ratio(strict.ratio, job.worst_target, strict.mixed)
        line |= {name: _time(row.outcomes.get(name, {})) for name in present}
        line["our result"] = _quality(row.ours)
        line["fastest peer's result"] = (
            f"{row.fastest}: {row.outcomes[row.fastest]['quality']}" if row.fastest else ""
        )
        lines.append(line)
    return markdown(lines)


def document(results: Results, pictures: dict[str, list[str]]) -> str:
    """The whole results page; `pictures` names each suite's charts."""
    parts = ["# Benchmark results", LEGEND]
    for suite in results.suites:
        jobs = results.rows(suite)
        parts += [f"## Cases: {suite}", summary(jobs), *(f"![{name}]({name})" for name in pictures[suite])]
        for name, rows in jobs.items():
            parts += [f"### {JOBS[name].title}", JOBS[name].description, _job_table(JOBS[name], rows)]
    for report in results.reports.values():
        parts += [f"## {report['title']}", f"{report['description']} From the run of {report['run']}."]
        parts.append(markdown(report["rows"]))
    parts.append("## Runs")
    for start, run in results.cited_runs().items():
        facts = [f"- {key}: {value}" for key, value in run.items() if key != "kernels"]
        facts += [f"- loaded by {name}: {'; '.join(found)}" for name, found in run["kernels"].items()]
        parts += [f"### {start}", "\n".join(facts)]
    return "\n\n".join(parts) + "\n"
