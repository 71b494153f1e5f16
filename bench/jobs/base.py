"""What every job provides."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from importlib.metadata import version
from typing import Any

import numpy as np

from .. import truth
from ..cases import Case
from ..contenders import Call, estimator
from ..data import Matrix

# How far above its baseline a mean inertia may lie.
SLACK = 5e-4


@dataclass(frozen=True)
class Problem:
    """All that a contender is given."""

    case: Case
    X: Matrix
    centers: np.ndarray | None
    seeds: range


class Job(ABC):
    title: str
    description: str
    worst_target: float
    mean_target: float | None = None
    peers: tuple[str, ...]
    fixed_step_peers: tuple[str, ...] = ()  # Counted only in a second ratio.
    unranked: tuple[str, ...] = ()  # Shown, and counted in no ratio.
    seeded = False
    dense_only = False
    inertia_baseline = ""  # If named, inertia relative to it is charted against time.

    def pose(self, case: Case) -> Problem:
        X = case.matrix()
        # Small fits are cheap, and their time and inertia vary most from seed to seed.
        seeds = range(1 if not self.seeded else case.most_seeds if case.work < 0.1 else 3)
        return Problem(case, X, self.centers(X, case.k), seeds)

    def centers(self, X: Matrix, k: int) -> np.ndarray | None:
        """The centres that all contenders are given, if any."""
        return None

    @abstractmethod
    def prepare(self, contender: str, problem: Problem) -> Call:
        """Do what is not timed, and return the call that is."""

    def keep(self, result: Any) -> Any:
        """Reduce a call's result to what `judge` needs."""
        return result

    @abstractmethod
    def baseline(self, problem: Problem, cache: truth.Cache) -> np.ndarray:
        """What results are judged against."""

    @abstractmethod
    def judge(self, problem: Problem, results: list[Any], baseline: np.ndarray) -> dict[str, Any]:
        """Judge one result per seed: "ok", a short "quality" text, and any figures worth keeping."""


def sklearn_inertias(problem: Problem, cache: truth.Cache, name: str, k: int, **options: Any) -> np.ndarray:
    """The recounted inertia of one of scikit-learn's estimators, for each seed."""

    def fit(seed: int) -> float:
        model = estimator("sklearn", name)(k, random_state=seed, **options).fit(problem.X)
        return truth.inertia(problem.X, model.cluster_centers_)

    key = "-".join(map(str, [name, version("scikit-learn"), k, *options.values()]))
    return np.array([cache.get(f"{key}-seed{seed}", lambda seed=seed: fit(seed)) for seed in problem.seeds])


def excess(inertia: Any, baseline: Any) -> Any:
    """How far inertia lies above the baseline, as a fraction; 0 when both are zero."""
    return (inertia - baseline) / np.maximum(baseline, np.finfo(np.float32).tiny)


def judge_inertia(X: Matrix, results: list[np.ndarray], baseline: np.ndarray, slack: float) -> dict[str, Any]:
    inertia = np.mean([truth.inertia(X, centers) for centers in results])
    gap = float(excess(inertia, baseline.mean()))
    return {
        "ok": gap <= slack,
        "quality": f"inertia {gap:+.3%}",
        "inertia": inertia,
        "excess": gap,
        "baseline": baseline.mean(),
    }
