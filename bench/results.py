"""The results file, which can be updated in parts, and the ratios drawn from it."""

import json
from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean
from typing import Any

from .cases import Case
from .contenders import OURS
from .jobs import JOBS

Record = dict[str, Any]


@dataclass(frozen=True)
class Row:
    """One case, with each contender's latest outcome."""

    name: str
    outcomes: dict[str, Record]
    rivals: tuple[str, ...]

    @property
    def ours(self) -> Record:
        return self.outcomes.get(OURS, {})

    @property
    def fastest(self) -> str | None:
        times = {
            name: self.outcomes[name]["ms"] for name in self.rivals if "ms" in self.outcomes.get(name, {})
        }
        return min(times, key=times.__getitem__, default=None)

    @property
    def ratio(self) -> float | None:
        return (
            self.outcomes[self.fastest]["ms"] / self.ours["ms"]
            if self.fastest and "ms" in self.ours
            else None
        )

    @property
    def mixed(self) -> bool:
        """Whether the two sides of the ratio come from different runs."""
        return self.ratio is not None and self.ours["run"] != self.outcomes[self.fastest]["run"]


def worst_and_mean(rows: list[Row]) -> tuple[float, float] | None:
    ratios = [row.ratio for row in rows if row.ratio]
    return (min(ratios), geometric_mean(ratios)) if ratios else None


class Results:
    """`runs` by start time; `suites` by suite, job and case name; `reports` by name."""

    def __init__(self, folder: Path) -> None:
        self.path = folder / "results.json"
        stored = json.loads(self.path.read_text()) if self.path.exists() else {}
        self.runs, self.suites, self.reports = (stored.get(key, {}) for key in ("runs", "suites", "reports"))

    def add(self, suite: str, case: Case, outcomes: dict[str, Record], run: str) -> None:
        facts = {"data": case.data_name, "n": case.n, "d": case.d, "dtype": case.dtype, "k": case.k}
        cases = self.suites.setdefault(suite, {}).setdefault(case.job, {})
        record = cases.setdefault(case.name, {**facts, "order": case.order, "outcomes": {}})
        record["outcomes"] |= {name: outcome | {"run": run} for name, outcome in outcomes.items()}

    def cited_runs(self) -> dict[str, Record]:
        """The runs that some stored figure still comes from."""
        figures = json.dumps([self.suites, self.reports])
        return {start: run for start, run in self.runs.items() if start in figures}

    def save(self) -> None:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        draft = self.path.with_suffix(".tmp")
        draft.write_text(
            json.dumps({"runs": self.cited_runs(), "suites": self.suites, "reports": self.reports}, indent=1)
        )
        draft.replace(self.path)

    def rows(self, suite: str) -> dict[str, list[Row]]:
        """A suite's rows, by job."""
        return {
            name: [
                Row(case, record["outcomes"], job.peers) for case, record in self.suites[suite][name].items()
            ]
            for name, job in JOBS.items()
            if name in self.suites[suite]
        }
