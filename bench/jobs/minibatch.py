from typing import Any

import numpy as np

from .. import truth
from ..contenders import Call, estimator
from .base import Job, Problem, judge_inertia, sklearn_inertias


class MiniBatch(Job):
    title = "mini-batch"
    description = (
        "`MiniBatchKMeans(k).fit(X)`. Mean inertia must be no higher than scikit-learn's, "
        "and is given relative to that."
    )
    worst_target = 2
    peers = ("sklearn",)
    seeded = True
    inertia_baseline = "scikit-learn"

    def prepare(self, contender: str, problem: Problem) -> Call:
        MiniBatchKMeans = estimator(contender, "MiniBatchKMeans")
        return lambda seed: MiniBatchKMeans(problem.case.k, random_state=seed).fit(problem.X).cluster_centers_

    def baseline(self, problem: Problem, cache: truth.Cache) -> np.ndarray:
        return sklearn_inertias(problem, cache, "MiniBatchKMeans", problem.case.k)

    def judge(self, problem: Problem, results: list[Any], baseline: np.ndarray) -> dict[str, Any]:
        return judge_inertia(problem.X, results, baseline, slack=1e-9)
