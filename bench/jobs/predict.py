from typing import Any

import numpy as np

from .. import data, truth
from ..contenders import Call, as_float32, estimator
from .base import Job, Problem


class Predict(Job):
    title = "predict"
    description = (
        "`model.predict(X)`, with the same centres for all. Every label must be the nearest in float64."
    )
    worst_target, mean_target = 1.3, 2.5
    peers = ("sklearn", "intelex", "faiss", "superkmeans")

    def centers(self, X: data.Matrix, k: int) -> np.ndarray:
        # Fitted centres are means, and lie closer together than rows do. Two steps on a sample get there.
        sample = X[:: max(1, X.shape[0] // max(10 * k, 5000))]
        return truth.lloyd(sample, data.distinct_rows(X, k), 2)

    def prepare(self, contender: str, problem: Problem) -> Call:
        X, centers = problem.X, problem.centers
        k, d = centers.shape
        if contender == "faiss":
            import faiss

            X, index = as_float32(X), faiss.IndexFlatL2(d)
            index.add(as_float32(centers))
            return lambda _: index.search(X, 1)[1].ravel()
        if contender == "superkmeans":
            from superkmeans import SuperKMeans

            X, centers, model = as_float32(X), as_float32(centers), SuperKMeans(k, d)
            return lambda _: model.assign(X, centers)
        # Fitted to the centres themselves, a model keeps them. intelex needs more rows than clusters.
        model = estimator(contender, "KMeans")(k, init=centers, max_iter=1).fit(np.vstack([centers, centers]))
        return lambda _: model.predict(X)

    def baseline(self, problem: Problem, cache: truth.Cache) -> np.ndarray:
        return truth.nearest(problem.X, problem.centers)

    def judge(self, problem: Problem, results: list[Any], baseline: np.ndarray) -> dict[str, Any]:
        wrong = truth.count_wrong(problem.X, problem.centers, results[0], baseline)
        return {"ok": not wrong, "quality": f"{wrong} wrong labels" if wrong else "exact"}
