from typing import Any

import numpy as np

from .. import data, truth
from ..contenders import OURS, Call, estimator, float32_fit
from .base import SLACK, Job, Problem, judge_inertia
from .lloyd import ITERATIONS


class Cosine(Job):
    title = "cosine"
    description = (
        '`KMeans(k, metric="cosine", init=C, max_iter=25, tol=0).fit(X)` against faiss\'s spherical k-means, '
        "which gets its rows normalised for free. Inertia on the unit sphere must be within 0.05% of a plain "
        "float64 run's, and is given relative to that."
    )
    worst_target = 2
    peers = ("faiss", "faiss-super")
    dense_only = True

    def centers(self, X: data.Matrix, k: int) -> np.ndarray:
        return truth.unit_rows(data.distinct_rows(X, k)).astype(data.result_type(X))

    def prepare(self, contender: str, problem: Problem) -> Call:
        X, start = problem.X, problem.centers
        if contender != OURS:
            return float32_fit(contender, truth.unit_rows(X), len(start), ITERATIONS, start, spherical=True)
        KMeans = estimator(contender, "KMeans")
        options = {"metric": "cosine", "init": start, "max_iter": ITERATIONS, "tol": 0}
        return lambda _: KMeans(len(start), **options).fit(X).cluster_centers_

    def keep(self, result: np.ndarray) -> np.ndarray:
        return truth.unit_rows(result)

    def baseline(self, problem: Problem, cache: truth.Cache) -> np.ndarray:
        def reference() -> float:
            X = truth.unit_rows(problem.X)
            return truth.inertia(X, truth.lloyd(X, problem.centers, ITERATIONS, spherical=True))

        return cache.get(f"cosine-{problem.case.k}", reference)

    def judge(self, problem: Problem, results: list[Any], baseline: np.ndarray) -> dict[str, Any]:
        return judge_inertia(truth.unit_rows(problem.X), results, baseline, SLACK)
