from typing import Any

import numpy as np

from .. import truth
from ..contenders import ESTIMATOR_PEERS, OURS, Call, estimator
from .base import SLACK, Job, Problem, excess, sklearn_inertias


class Sweep(Job):
    title = "sweep"
    description = (
        "`elbow(X, range(1, k + 1))` against a loop of default fits. Mean inertia must be no higher than in "
        "scikit-learn's loop on average over k, and at no k more than 0.05% higher."
    )
    worst_target, mean_target = 2, 5
    peers = ESTIMATOR_PEERS
    seeded = True

    def prepare(self, contender: str, problem: Problem) -> Call:
        X, ks = problem.X, range(1, problem.case.k + 1)
        if contender != OURS:
            KMeans = estimator(contender, "KMeans")
            return lambda seed: [KMeans(k, random_state=seed).fit(X).cluster_centers_ for k in ks]
        from centroidal import elbow

        def sweep(seed: int) -> list[np.ndarray]:
            fits = elbow(X, ks, random_state=seed)
            return [fits[k].centers for k in ks]

        return sweep

    def baseline(self, problem: Problem, cache: truth.Cache) -> np.ndarray:
        ks = range(1, problem.case.k + 1)
        return np.array([sklearn_inertias(problem, cache, "KMeans", k).mean() for k in ks])

    def judge(self, problem: Problem, results: list[Any], baseline: np.ndarray) -> dict[str, Any]:
        X = problem.X.astype(np.float64)
        inertias = np.mean([[truth.inertia(X, centers) for centers in fits] for fits in results], axis=0)
        gaps = excess(inertias, baseline)
        return {
            "ok": bool(gaps.mean() <= 1e-9 and gaps.max() <= SLACK),
            "quality": f"inertia {gaps.mean():+.2%}, at worst {gaps.max():+.3%} (k={gaps.argmax() + 1})",
            "inertias": inertias.tolist(),
        }
