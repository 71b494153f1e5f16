from typing import Any

import numpy as np

from .. import data, truth
from ..contenders import ESTIMATOR_PEERS, FLOAT32_PEERS, Call, estimator, float32_fit
from .base import Job, Problem, excess

ITERATIONS = 25
# Above this `Case.work` the reference takes too long.
REFERENCE_WORK = 5


class Lloyd(Job):
    title = "Lloyd"
    description = (
        "`KMeans(k, init=C, max_iter=25, tol=0).fit(X)`, C being k distinct random rows. Labels and inertia "
        "must belong to the centres, and the centres must be those of a plain float64 Lloyd where that is "
        "affordable. faiss-super and superkmeans are approximate and pick their own start."
    )
    worst_target, mean_target = 2, 5
    peers = (*ESTIMATOR_PEERS, "faiss", "faiss-super", "superkmeans")

    def centers(self, X: data.Matrix, k: int) -> np.ndarray:
        return data.distinct_rows(X, k)

    def prepare(self, contender: str, problem: Problem) -> Call:
        X, start = problem.X, problem.centers
        if contender in FLOAT32_PEERS:
            return float32_fit(contender, X, len(start), ITERATIONS, start)
        KMeans = estimator(contender, "KMeans")
        return lambda _: KMeans(len(start), init=start, max_iter=ITERATIONS, tol=0).fit(X)

    def keep(self, result: Any) -> tuple:
        if isinstance(result, np.ndarray):
            return result, None, None
        return result.cluster_centers_, result.labels_, result.inertia_

    def baseline(self, problem: Problem, cache: truth.Cache) -> np.ndarray:
        if problem.case.work > REFERENCE_WORK:
            return np.empty(0)
        return cache.get(
            f"lloyd-{problem.case.k}", lambda: truth.lloyd(problem.X, problem.centers, ITERATIONS)
        )

    def judge(self, problem: Problem, results: list[Any], baseline: np.ndarray) -> dict[str, Any]:
        X, [(centers, labels, claimed)] = problem.X, results
        right = truth.nearest(X, centers)
        inertia = float(truth.distances(X, centers, right).sum())
        faults = []
        if labels is not None:
            if wrong := truth.count_wrong(X, centers, labels, right):
                faults.append(f"{wrong} wrong labels")
            if abs(excess(claimed, inertia)) > 1e-6:
                faults.append(f"reported inertia off by {excess(claimed, inertia):.1e}")
        # Sums taken in another order may differ in their last few digits, and no more.
        rounding = 1e-6 if X.dtype == np.float32 else 1e-10
        if baseline.size and (np.abs(centers - baseline) > rounding * np.abs(baseline).max(axis=0)).any():
            faults.append("not the reference's centres")
        passed = "the reference's" if baseline.size else "exact labels; reference not run"
        return {"ok": not faults, "quality": "; ".join(faults) or passed, "inertia": inertia}
