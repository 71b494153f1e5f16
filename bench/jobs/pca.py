from typing import Any

import numpy as np
from scipy import sparse

from .. import truth
from ..contenders import Call, estimator
from .base import Job, Problem


class Pca(Job):
    title = "PCA"
    description = (
        "`PCA(k).fit_transform(X)`. The variances reported, and those of the projection, must match a "
        "float64 SVD to 1e-8 (1e-4 for float32), or as far as that SVD resolves them."
    )
    worst_target, mean_target = 1, 2
    peers = ("sklearn", "intelex")

    def prepare(self, contender: str, problem: Problem) -> Call:
        PCA = estimator(contender, "PCA")

        def fit(_: int) -> tuple:
            model = PCA(problem.case.k)
            return model, model.fit_transform(problem.X)

        return fit

    def keep(self, result: tuple) -> np.ndarray:
        model, projection = result
        return np.array([model.explained_variance_, projection.astype(np.float64).var(axis=0, ddof=1)])

    def baseline(self, problem: Problem, cache: truth.Cache) -> np.ndarray:
        def variances() -> np.ndarray:
            X, k = problem.X.astype(np.float64), problem.case.k
            if sparse.issparse(X):
                return estimator("sklearn", "PCA")(k, svd_solver="arpack", tol=0).fit(X).explained_variance_
            return np.linalg.svd(X - X.mean(axis=0), compute_uv=False)[:k] ** 2 / (len(X) - 1)

        return cache.get(f"variances-{problem.case.k}", variances)

    def judge(self, problem: Problem, results: list[Any], baseline: np.ndarray) -> dict[str, Any]:
        tolerance = 1e-4 if problem.X.dtype == np.float32 else 1e-8
        # An SVD resolves each singular value to a small multiple of eps times the largest.
        resolution = 1e-14 * np.sqrt(baseline[0])
        unresolved = resolution * (2 * np.sqrt(baseline) + resolution)
        error = float((np.abs(results[0] - baseline) / (baseline + unresolved / tolerance)).max())
        return {"ok": error <= tolerance, "quality": f"error {error:.0e}"}
