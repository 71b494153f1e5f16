"""`kmeans` as an estimator."""

import warnings
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.exceptions import ConvergenceWarning

from .. import _input
from .._kmeans.empties import report_empty_clusters
from .._kmeans.fit import kmeans
from .._kmeans.result import KMeansResult
from .clusterer import Clusterer


def _warn_of_empty_clusters(k: int, empty: int, converged: bool) -> None:
    """In scikit-learn's category and words, which users' filters look for."""
    message = f"Number of distinct clusters ({k - empty}) found smaller than n_clusters ({k}). "
    message += "Possibly due to duplicate points in X." if converged else "The fit stopped at max_iter."
    warnings.warn(message, ConvergenceWarning, stacklevel=3)


class KMeans(Clusterer):
    """k-means with the interface of ``sklearn.cluster.KMeans``.

    Parameters
    ----------
    n_clusters : int, default 8
    init : "k-means++", "random", array of shape (n_clusters, d) or callable
        A callable is called as ``init(X, n_clusters, random_state=...)`` and returns centres.
    n_init : int or "auto"
        Independent starts, of which the best is kept. "auto" is as for `kmeans`, or 10 for a callable.
    max_iter, tol, refine, metric, scale, empty, n_threads, progress
        As for `kmeans`.
    verbose : int, default 0
        Show the progress bar, and then print the inertia at each step of the final run.
    random_state : int, Generator or RandomState, optional
        By default, NumPy's global generator.
    copy_x, algorithm
        Accepted and ignored: the input is never changed, and the library picks the quickest exact method.

    Attributes
    ----------
    cluster_centers_ : array of shape (n_clusters, d)
        Assign or edit it, and every method follows.
    labels_ : int32 array of shape (n,)
    inertia_ : float
    n_iter_ : int
        The steps of the final run, with the last one that finds that it has converged.
    n_features_in_ : int
    feature_names_in_ : array of str
        Only if the columns had names that were all strings.
    result_ : KMeansResult
        To print, plot or save.

    Examples
    --------
    >>> KMeans(2).fit_predict([[0, 0], [0, 1], [9, 9], [9, 10]]).tolist()
    [0, 0, 1, 1]
    """

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        init: Any = "k-means++",
        n_init: int | str = "auto",
        max_iter: int = 300,
        tol: float = 1e-4,
        verbose: int = 0,
        random_state: Any = None,
        copy_x: bool = True,
        algorithm: str = "lloyd",
        refine: bool | str = "auto",
        metric: str = "euclidean",
        scale: bool = False,
        empty: str = "farthest",
        n_threads: int | None = None,
        progress: bool = False,
    ) -> None:
        self.n_clusters = n_clusters
        self.init = init
        self.n_init = n_init
        self.max_iter = max_iter
        self.tol = tol
        self.verbose = verbose
        self.random_state = random_state
        self.copy_x = copy_x
        self.algorithm = algorithm
        self.refine = refine
        self.metric = metric
        self.scale = scale
        self.empty = empty
        self.n_threads = n_threads
        self.progress = progress

    def fit(self, X: Any, y: object = None, sample_weight: ArrayLike | None = None) -> Self:
        """Cluster the rows of `X`.

        Parameters
        ----------
        X : anything that `kmeans` takes, of shape (n, d)
        y : ignored
        sample_weight : array of shape (n,), optional

        Returns
        -------
        self
        """
        X = self._admit(X, True)
        if self.algorithm != "lloyd":
            _input.choice("algorithm", self.algorithm, ("lloyd", "elkan"))
        k, init = self._cluster_count(X), self.init
        reports: list[tuple[int, int, bool]] = []
        token = report_empty_clusters.set(lambda k, empty, converged: reports.append((k, empty, converged)))
        try:
            if isinstance(init, str):
                fit = self._run(X, k, init, self.n_init, sample_weight)
            elif callable(init):
                fit = self._best_of(X, k, self._called_starts(X, 10), sample_weight)
            else:
                fit = self._run(X, k, self._given_start(X), 1, sample_weight)
        finally:
            report_empty_clusters.reset(token)
        if reports:
            _warn_of_empty_clusters(*reports[-1])
        self._keep(fit)
        steps = len(fit.history)
        # scikit-learn spends a further step on seeing that no label changes, unless no centre moved at all.
        confirmed = fit.converged and (steps > 1 or not np.array_equal(init, fit.centers))
        self.n_iter_ = steps + 1 if confirmed and steps < self.max_iter else steps
        if self.verbose:
            self._print_log(fit)
        return self

    def _run(self, X: Any, k: int, init: Any, n_init: int | str, weights: ArrayLike | None) -> KMeansResult:
        return kmeans(
            X, k, init=init, n_init=n_init, refine=self.refine, max_iter=self.max_iter, tol=self.tol,
            sample_weight=weights, metric=self.metric, scale=self.scale, empty=self.empty,
            random_state=self._seed(), n_threads=self.n_threads, progress=bool(self.verbose) or self.progress,
        )  # fmt: skip

    def _best_of(self, X: Any, k: int, starts: list[Any], weights: ArrayLike | None) -> KMeansResult:
        best, inertias = None, []
        for start in starts:
            fit = self._run(X, k, start, 1, weights)
            inertias.append(fit.inertia)
            best = fit if best is None or fit.inertia < best.inertia else best
        assert best is not None
        best.restarts = np.array(inertias)
        return best

    def _print_log(self, fit: KMeansResult) -> None:
        print("Initialization complete")
        for step, distortion in enumerate(fit.history):
            print(f"Iteration {step}, inertia {distortion * fit.total_weight:.10g}")
        if not fit.converged:
            print(f"Stopped by max_iter={self.max_iter}")
        elif self.tol == 0:
            print("Converged: no label changed (strict convergence)")
        else:
            print(f"Converged: the center shift is within tolerance {self.tol}")
