"""What the two k-means estimators share: starts, and everything that follows from the centres."""

import math
import warnings
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import ClusterMixin
from sklearn.utils.validation import check_is_fitted, check_random_state

from .. import _input
from .._input import is_lazy
from .._input.arrays import real_array
from .._kmeans.result import KMeansResult
from .base import Transformer, seed_source


class Clusterer(ClusterMixin, Transformer):  # type: ignore[misc]
    n_clusters: int
    init: Any
    n_init: int | str
    metric: str
    random_state: Any
    n_threads: int | None

    def _cluster_count(self, X: Any) -> int:
        k = _input.count("n_clusters", self.n_clusters)
        if not is_lazy(X) and X.shape[0] < k:
            raise ValueError(f"too few rows: n_samples={X.shape[0]} should be >= n_clusters={k}")
        return k

    def _checked_start(self, start: Any, X: Any) -> Any:
        shape = start.shape if type(start) is np.ndarray else np.shape(start)
        if len(shape) == 2 and not is_lazy(X) and shape != (self.n_clusters, X.shape[1]):
            what = "clusters" if shape[0] != self.n_clusters else "features of the data"
            raise ValueError(
                f"The shape of the initial centers {shape} does not match the number of {what}: "
                f"it must be {(self.n_clusters, X.shape[1])}"
            )
        return start

    def _given_start(self, X: Any) -> Any:
        if self.n_init != "auto" and _input.count("n_init", self.n_init) > 1:
            warnings.warn(
                f"Explicit initial center position passed: performing only one init, not {self.n_init}",
                RuntimeWarning,
                stacklevel=3,
            )
        return self._checked_start(self.init, X)

    def _called_starts(self, X: Any, default_count: int) -> list[Any]:
        """The centres that a callable `init` gives for each restart."""
        count = default_count if self.n_init == "auto" else _input.count("n_init", self.n_init)
        random = self.random_state
        if isinstance(random, np.random.Generator):
            random = np.random.RandomState(random.bit_generator)
        random = check_random_state(random)
        if not is_lazy(X):
            X = X.tocsr() if hasattr(X, "tocsr") else np.asarray(X)
            X = X if X.dtype in (np.float32, np.float64) else X.astype(np.float64)
        return [
            self._checked_start(self.init(X, self.n_clusters, random_state=random), X) for _ in range(count)
        ]

    def _seed(self) -> Any:
        return seed_source(self.random_state)

    def _keep(self, fit: KMeansResult) -> None:
        self._result = fit
        self.cluster_centers_, self.labels_, self.inertia_ = fit.centers, fit.labels, fit.inertia
        self.n_features_in_ = fit.centers.shape[1]

    @property
    def result_(self) -> KMeansResult:
        """The fit as `kmeans` returns it, to print, plot or save. Assigned centres come without rows."""
        fit: KMeansResult | None = self.__dict__.get("_result")
        if fit is not None and fit.centers is self.cluster_centers_:
            return fit
        check_is_fitted(self, "cluster_centers_")
        centers = real_array(self.cluster_centers_, "cluster_centers_")
        k, nothing = len(centers), np.empty(0)
        space = (
            (self.metric, None, None, None)
            if fit is None
            else (fit.metric, fit.mean, fit.scale, fit.feature_names)
        )
        return KMeansResult(
            centers, np.empty(0, np.int32), np.zeros(k, np.int64), math.nan, np.full(k, math.nan), math.nan,
            nothing, False, nothing, *space,
        )  # fmt: skip

    @property
    def _n_features_out(self) -> int:
        return len(self.cluster_centers_)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "cluster_centers_")

    def predict(self, X: Any) -> NDArray[np.int32]:
        """The index of each row's nearest centre.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n, d)

        Returns
        -------
        labels : int32 array of shape (n,)
        """
        return self.result_.predict(self._admit(X), n_threads=self.n_threads)

    def transform(self, X: Any) -> Any:
        """The distance from each row to each centre.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n, d)

        Returns
        -------
        distances : array of shape (n, n_clusters)
        """
        return self.result_.transform(self._admit(X), n_threads=self.n_threads)

    def score(self, X: Any, y: object = None, sample_weight: ArrayLike | None = None) -> float:
        """Minus the weighted sum of squared distances from the rows to their nearest centres.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n, d)
        y : ignored
        sample_weight : array of shape (n,), optional

        Returns
        -------
        float
        """
        return -self.result_.inertia_of(self._admit(X), sample_weight, n_threads=self.n_threads)

    def fit_predict(self, X: Any, y: object = None, sample_weight: ArrayLike | None = None) -> Any:
        """Fit, and return each row's cluster."""
        self.fit(X, sample_weight=sample_weight)
        return self.labels_ if hasattr(self, "labels_") else self.predict(X)

    def fit_transform(self, X: Any, y: object = None, sample_weight: ArrayLike | None = None) -> Any:
        """Fit, and return the distance from each row to each centre."""
        return self.fit(X, sample_weight=sample_weight).result_.transform(X, n_threads=self.n_threads)
