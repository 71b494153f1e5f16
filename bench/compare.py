"""Running one case for all contenders, side by side."""

import pickle
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from . import data, truth
from .cases import Case
from .contenders import OURS, Call, accepts
from .jobs import JOBS
from .jobs.base import Job, Problem
from .timing import Workers, repeat, timed

# A peer whose first timed run takes this long, and FAR_BEHIND times the fastest peer's, is not run again.
LONG_SECONDS = 0.5
FAR_BEHIND = 2
# A warm-up this long dwarfs what a cold start costs, so it stands for that first timed run.
WARM_SECONDS = 1.5


@contextmanager
def shared(problem: Problem) -> Iterator[Path]:
    """Write a problem once, for each contender's process to read."""
    with TemporaryDirectory() as folder:
        path = Path(folder) / "problem.pickle"
        with path.open("wb") as file:
            pickle.dump(problem, file, protocol=5)
        yield path


def prepare(contender: str, path: Path) -> tuple[Job, Problem, Call]:
    with path.open("rb") as file:
        problem = pickle.load(file)
    problem = replace(problem, X=data.arrange(problem.X, problem.case.order))
    job = JOBS[problem.case.job]
    return job, problem, job.prepare(contender, problem)


def _measure(contender: str, path: Path, warm: bool) -> dict[str, Any]:
    """Warm up and time. A peer stops after one long run, as it may not be worth repeating."""
    job, problem, call = prepare(contender, path)
    if not warm:
        seconds, result = timed(call)
        if contender != OURS and LONG_SECONDS < seconds < WARM_SECONDS:
            seconds, result = timed(call)
        if contender != OURS and seconds > LONG_SECONDS:
            return {"ms": 1e3 * seconds, "runs": 1, "results": [job.keep(result)]}
    seconds, runs, results = repeat(call, problem.seeds)
    return {"ms": 1e3 * seconds, "runs": runs, "results": [job.keep(result) for result in results]}


def compare(case: Case, chosen: list[str], workers: Workers, cache: Path) -> dict[str, dict[str, Any]]:
    """Each contender's time and quality on a case, or the error that stopped it."""
    job = JOBS[case.job]
    problem = job.pose(case)
    entered = (OURS, *job.peers, *job.fixed_step_peers, *job.unranked)
    names = [name for name in entered if name in chosen and accepts(name, problem.X)]
    if not names:
        return {}

    def attempt(name: str, warm: bool) -> dict[str, Any]:
        try:
            return workers.run(name, _measure, name, path, warm)
        except Exception as error:
            return {"error": f"{type(error).__name__}: {error}"}

    with shared(problem) as path:
        outcomes = {name: attempt(name, warm=False) for name in names}
        once = [name for name in names if outcomes[name].get("runs") == 1]
        for name in sorted(once, key=lambda name: outcomes[name]["ms"]):
            rivals = job.peers if name in job.peers else (name, *job.peers, *job.fixed_step_peers)
            fastest = min(outcomes[rival]["ms"] for rival in rivals if "ms" in outcomes.get(rival, {}))
            if outcomes[name]["ms"] < FAR_BEHIND * fastest:
                outcomes[name] = attempt(name, warm=True)

    baseline = job.baseline(problem, truth.Cache(cache, problem.X))
    for outcome in outcomes.values():
        if "results" in outcome:
            outcome |= job.judge(problem, outcome.pop("results"), baseline)
    return outcomes
