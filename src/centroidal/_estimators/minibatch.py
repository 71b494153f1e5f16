"""Mini-batch k-means as an estimator."""

import math
import numbers
import warnings
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from .. import _input
from .._input import is_lazy
from .._input.narrowing import find_narrowing
from .._kernels.rows import Rows
from .._kmeans.fit import kmeans
from .._kmeans.minibatch import Course, MiniBatchJob, Schedule
from .._kmeans.narrowed import checked_and_narrowed, widened_result
from .._kmeans.options import check_options
from .._kmeans.result import KMeansResult
from .._kmeans.running import Record, RunningMeans
from .._kmeans.space import Space
from .clusterer import Clusterer


def _descend_in_view(job: MiniBatchJob, means: RunningMeans) -> tuple[RunningMeans, Course]:
    from tqdm.auto import tqdm

    with tqdm(desc=f"mini-batch k-means, k={job.k}", unit=" checks") as bar:

        def watch(distortion: float) -> None:
            bar.set_postfix(cost=distortion, refresh=False)
            bar.update()

        return job.descend(means, watch)


class MiniBatchKMeans(Clusterer):
    """k-means from small random batches, with the interface of ``sklearn.cluster.MiniBatchKMeans``.

    Parameters
    ----------
    n_clusters : int, default 8
    init : "k-means++", "random", array of shape (n_clusters, d) or callable
        A named start is improved by a rough fit to `init_size` sampled rows.
    max_iter : int, default 100
        The most passes over the rows.
    batch_size : int, default 1024
        `fit` enlarges a sparse batch that has far fewer entries than the centres have values.
    verbose : int, default 0
        Show the progress bar, and then say why the fit stopped.
    compute_labels : bool, default True
        End `fit` with one Lloyd step on all the rows, and label them. Otherwise there is no `labels_`, and
        `inertia_` is an estimate.
    random_state : int, Generator or RandomState, optional
        By default, NumPy's global generator.
    tol : float, default 0
        Stop when the centres' squared movements add up to `tol` times the mean variance of a column.
    max_no_improvement : int or None, default 10
        Stop when the centres do no better on a new batch than those from at least this many steps before,
        or after a whole pass and 2,000 rows a centre. None turns both off.
    init_size : int, optional
        By default, three times the larger of `batch_size` and `n_clusters`.
    n_init : int or "auto"
        Starts to try on the sample. "auto" is 3 for random and callable starts, and otherwise 1.
    reassignment_ratio : float, default 0.01
        A centre that wins less than this share of what the busiest wins is moved, unless its rows need it.
    refine : bool or "auto"
        Swap centres in the rough fit. "auto" is on.
    metric, scale, n_threads, progress
        As for `kmeans`. `partial_fit` keeps the scale of the first rows that it sees.

    Attributes
    ----------
    cluster_centers_, labels_, inertia_, n_features_in_, feature_names_in_, result_
        As for `KMeans`. After `partial_fit`, the labels and inertia are those of the last batch.
    n_steps_ : int
        The number of batches.
    n_iter_ : int
        The passes over the rows that `fit` began.

    Examples
    --------
    >>> model = MiniBatchKMeans(2, init=[[0], [10]])
    >>> model.partial_fit([[1], [11]]).partial_fit([[3], [13]]).cluster_centers_.tolist()
    [[2.0], [12.0]]
    """

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        init: Any = "k-means++",
        max_iter: int = 100,
        batch_size: int = 1024,
        verbose: int = 0,
        compute_labels: bool = True,
        random_state: Any = None,
        tol: float = 0.0,
        max_no_improvement: int | None = 10,
        init_size: int | None = None,
        n_init: int | str = "auto",
        reassignment_ratio: float = 0.01,
        refine: bool | str = "auto",
        metric: str = "euclidean",
        scale: bool = False,
        n_threads: int | None = None,
        progress: bool = False,
    ) -> None:
        self.n_clusters = n_clusters
        self.init = init
        self.max_iter = max_iter
        self.batch_size = batch_size
        self.verbose = verbose
        self.compute_labels = compute_labels
        self.random_state = random_state
        self.tol = tol
        self.max_no_improvement = max_no_improvement
        self.init_size = init_size
        self.n_init = n_init
        self.reassignment_ratio = reassignment_ratio
        self.refine = refine
        self.metric = metric
        self.scale = scale
        self.n_threads = n_threads
        self.progress = progress

    def _settings(self) -> dict[str, Any]:
        named = isinstance(self.init, str)
        return {
            "init": self.init if named else None,
            "n_init": 3 if self.n_init == "auto" and named and self.init == "random" else self.n_init,
            "refine": self.refine,
            "max_iter": self.max_iter,
            "tol": self.tol,
            "metric": self.metric,
            "scale": self.scale,
            "random_state": self._seed(),
            "n_threads": self.n_threads,
            "progress": bool(self.verbose) or self.progress,
        }

    def _schedule(self, k: int) -> Schedule:
        batch_size, ratio = _input.count("batch_size", self.batch_size), self.reassignment_ratio
        init_size = (
            3 * max(batch_size, k) if self.init_size is None else _input.count("init_size", self.init_size)
        )
        if init_size < k:
            message = f"init_size={init_size} should be larger than n_clusters={k}, so {3 * k} is used"
            warnings.warn(message, RuntimeWarning, stacklevel=4)
            init_size = 3 * k
        if not (isinstance(ratio, numbers.Real) and ratio >= 0):
            raise ValueError(f"reassignment_ratio must be a number that is not negative, not {ratio!r}")
        patience = self.max_no_improvement
        patience = None if patience is None else _input.count("max_no_improvement", patience, 0)
        return Schedule(
            batch_size, init_size, patience, ratio, _input.flag("compute_labels", self.compute_labels)
        )

    def _open(self, X: Any, weights: ArrayLike | None) -> tuple[int, Rows, list[Rows]]:
        """The number of clusters, the rows, and any starts that the user gives."""
        k, rows, starts = self._cluster_count(X), _input.open_rows(X, weights), []
        if not isinstance(self.init, str):
            starts = self._called_starts(X, 3) if callable(self.init) else [self._given_start(X)]
        given = [_input.open_matching(start, rows.d, rows.names, what="init") for start in starts]
        if any(start.n != k for start in given):
            raise ValueError(f"init must have one row for each of the {k} clusters")
        return k, rows, given

    def _keep_run(self, fit: KMeansResult, record: Record) -> None:
        self._keep(fit)
        self._record = record
        if not self.compute_labels:
            del self.labels_

    def fit(self, X: Any, y: object = None, sample_weight: ArrayLike | None = None) -> Self:
        """Cluster the rows of `X`.

        Parameters
        ----------
        X : array of shape (n, d)
            Or anything else that `kmeans` takes.
        y : ignored
        sample_weight : array of shape (n,), optional
            Batches draw rows in proportion to their weights.

        Returns
        -------
        self
        """
        X = self._admit(X, True)
        if is_lazy(X):
            return self._fit_lazy(X, sample_weight)
        options = check_options(**self._settings())
        k, rows, given = self._open(X, sample_weight)
        if narrowing := find_narrowing(rows, given):
            # `tol` is relative to the mean variance of all the columns.
            options = options._replace(tol=options.tol * len(narrowing.kept) / rows.d)
            rows, given = checked_and_narrowed(rows, narrowing), list(map(narrowing.narrowed, given))
        job = MiniBatchJob(rows, k, options, self._schedule(k))
        means = job.start(given)
        means, course = _descend_in_view(job, means) if options.progress else job.descend(means, None)
        fit = job.result(means, course, rows.dtype)
        self._keep_run(widened_result(fit, narrowing) if narrowing else fit, means.record)
        self.n_steps_, self.n_iter_ = course.steps, math.ceil(course.steps * course.batch_size / job.rows.n)
        if self.verbose:
            self._print_ending(course)
        return self

    def _fit_lazy(self, X: Any, weights: ArrayLike | None) -> Self:
        """Drawing one batch from a Dask array costs a pass, so each step may as well use every row."""
        k, settings = self._cluster_count(X), self._settings()
        if not isinstance(self.init, str):
            settings["init"] = self._called_starts(X, 1)[0] if callable(self.init) else self._given_start(X)
        settings["tol"] = self.tol or 1e-4
        fit = kmeans(X, k, sample_weight=weights, **settings)
        self._keep_run(fit, Record.after(fit.sizes * (fit.total_weight / fit.sizes.sum()), fit.total_weight))
        self.n_steps_ = self.n_iter_ = fit.n_iter
        return self

    def _print_ending(self, course: Course) -> None:
        ending = f"Converged ({course.ending})" if course.ending else f"Stopped by max_iter={self.max_iter}"
        print(
            f"{ending} after {course.steps} batches of {course.batch_size} rows, inertia {self.inertia_:.10g}"
        )

    def partial_fit(self, X: Any, y: object = None, sample_weight: ArrayLike | None = None) -> Self:
        """Move each centre to the mean of all the rows that it has won, these included.

        Parameters
        ----------
        X : array of shape (n, d)
            One batch in memory. The first needs at least `n_clusters` rows.
        y : ignored
        sample_weight : array of shape (n,), optional

        Returns
        -------
        self
        """
        if is_lazy(X):
            raise TypeError(
                "partial_fit takes one batch in memory; pass a Dask array to fit, or its blocks here"
            )
        fitted = self.__sklearn_is_fitted__()
        X, options = self._admit(X, not fitted), check_options(**self._settings())
        steps = getattr(self, "n_steps_", 0)
        # One seed must not make every call choose the same rows.
        options = options._replace(seed=(options.seed + steps) % 2**64)
        if fitted:
            model = self.result_
            centers = _input.open_rows(model.centers, what="cluster_centers_")
            rows = _input.open_matching(X, centers.d, model.feature_names, sample_weight)
            space = Space(model.metric == "cosine", model.mean, model.scale)
            job = MiniBatchJob(rows, centers.n, options, self._schedule(centers.n), space)
            record = getattr(self, "_record", None)
            known = record is not None and len(record.won) == centers.n
            means = job.resume(centers, record.copy() if record and known else Record.blank(centers.n))
            dtype: type[np.floating[Any]] = centers.dtype
            names = model.feature_names
        else:
            k, rows, given = self._open(X, sample_weight)
            job = MiniBatchJob(rows, k, options, self._schedule(k))
            means = job.start(given)
            means.record = Record.blank(job.k)  # the rows of the start are about to be counted
            dtype, names = job.rows.dtype, job.rows.names
        fit = job.result(means, job.step(means), dtype)
        fit.feature_names = names
        self._keep_run(fit, means.record)
        self.n_steps_ = steps + 1
        return self
