from typing import Any

import numpy as np

from .. import truth
from ..contenders import ESTIMATOR_PEERS, FLOAT32_PEERS, Call, estimator, float32_fit
from .base import SLACK, Job, Problem, judge_inertia, sklearn_inertias


class DefaultFit(Job):
    title = "default fit"
    description = (
        "`KMeans(k).fit(X)` against each peer's single start, run to convergence. Mean inertia must be "
        "within 0.05% of scikit-learn's with `n_init=10`, and is given relative to that. faiss and "
        "superkmeans stop after a fixed 25 and 10 steps from random rows, converged or not, so they have a "
        "ratio of their own. faiss-default also subsamples, and counts in neither."
    )
    worst_target, mean_target = 1, 3
    peers = ESTIMATOR_PEERS
    fixed_step_peers = ("faiss", "faiss-super", "superkmeans")
    unranked = ("faiss-default",)
    seeded = True
    inertia_baseline = "scikit-learn's n_init=10"

    def prepare(self, contender: str, problem: Problem) -> Call:
        X, k = problem.X, problem.case.k
        if contender in FLOAT32_PEERS:
            return float32_fit(contender, X, k, 10 if contender == "superkmeans" else 25)
        KMeans = estimator(contender, "KMeans")
        return lambda seed: KMeans(k, random_state=seed).fit(X).cluster_centers_

    def baseline(self, problem: Problem, cache: truth.Cache) -> np.ndarray:
        return sklearn_inertias(problem, cache, "KMeans", problem.case.k, n_init=10)

    def judge(self, problem: Problem, results: list[Any], baseline: np.ndarray) -> dict[str, Any]:
        return judge_inertia(problem.X, results, baseline, SLACK)
