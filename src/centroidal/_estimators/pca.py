"""`pca` as an estimator."""

import math
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.utils.validation import check_is_fitted

from .. import _input
from .._input import is_lazy
from .._pca import Factor, PCAResult, fit_summary, make_request, pca, summarize
from . import likelihood
from .base import Transformer, as_table, is_single
from .pca_models import PER_COMPONENT, leading, summary_of

SVD_SOLVERS = ("auto", "full", "covariance_eigh", "arpack", "randomized")
# Fields of the result that are also attributes, with a trailing underscore.
ARRAYS = (*PER_COMPONENT, "mean")


class PCA(Transformer):
    """Principal component analysis with the interface of ``sklearn.decomposition.PCA``.

    Parameters
    ----------
    n_components : int, float or "mle", optional
        A count; a fraction, for the fewest components that retain more than that share of the variance; or
        "mle", for Minka's estimate. By default ``min(n, d)``.
    whiten, scale, solver, random_state, n_threads
        As for `pca`.
    copy, svd_solver, tol, iterated_power, n_oversamples, power_iteration_normalizer
        Accepted and ignored: the input is never changed, and every route is accurate.

    Attributes
    ----------
    components_, explained_variance_, explained_variance_ratio_, singular_values_, mean_ : arrays
        float32 for float32 input, unless that would overflow. Assign or edit them, and every method follows.
    scale_ : array of shape (d,) or None
        The columns' standard deviations, with ``scale=True``.
    noise_variance_ : float
        The mean variance of the components that were left out.
    n_components_, n_samples_, n_features_in_ : int
    feature_names_in_ : array of str
        Only if the columns had names that were all strings.
    result_ : PCAResult
        To print, plot or save.

    Examples
    --------
    >>> PCA(1).fit([[0, 0], [1, 1], [2, 2]]).explained_variance_
    array([2.])
    """

    components_: NDArray[Any]
    explained_variance_: NDArray[Any]
    explained_variance_ratio_: NDArray[Any]
    singular_values_: NDArray[Any]
    mean_: NDArray[Any]

    def __init__(
        self,
        n_components: int | float | str | None = None,
        *,
        copy: bool = True,
        whiten: bool = False,
        svd_solver: str = "auto",
        tol: float = 0.0,
        iterated_power: int | str = "auto",
        n_oversamples: int = 10,
        power_iteration_normalizer: str = "auto",
        random_state: Any = None,
        scale: bool = False,
        solver: str = "auto",
        n_threads: int | None = None,
    ) -> None:
        self.n_components = n_components
        self.copy = copy
        self.whiten = whiten
        self.svd_solver = svd_solver
        self.tol = tol
        self.iterated_power = iterated_power
        self.n_oversamples = n_oversamples
        self.power_iteration_normalizer = power_iteration_normalizer
        self.random_state = random_state
        self.scale = scale
        self.solver = solver
        self.n_threads = n_threads

    def _wanted(self, n: float, d: float) -> Any:
        """`n_components` as `pca` takes it. `_keep` cuts the result down for 0 and "mle"."""
        _input.choice("svd_solver", self.svd_solver, SVD_SOLVERS)
        wanted = self.n_components
        if isinstance(wanted, str):
            _input.choice("n_components", wanted, ("mle",))
            if n < d:
                raise ValueError("n_components='mle' is only supported if n_samples >= n_features")
            return None
        if isinstance(wanted, float | np.floating):
            # scikit-learn retains more than the fraction, and `pca` at least the fraction.
            return min(1.0, float(wanted) * (1 + 1e-12)) if 0 < wanted < 1 else wanted
        if wanted is None:
            return max(1, min(n, d) - 1) if self.svd_solver == "arpack" and not math.isnan(n) else None
        return max(1, _input.count("n_components", wanted, 0))

    def _options(self) -> dict[str, Any]:
        return {
            "scale": self.scale,
            "whiten": self.whiten,
            "solver": self.solver,
            "random_state": None if self.random_state is np.random else self.random_state,
            "n_threads": self.n_threads,
        }

    def _keep(self, model: PCAResult, single: bool) -> None:
        if self.n_components == "mle":
            model = leading(model, likelihood.likeliest_rank(model.explained_variance, model.n_samples))
        elif self.n_components == 0:
            model = leading(model, 0)
        self._result = model
        single = single and model.total_variance < 1e38
        for name in ARRAYS:
            array = getattr(model, name)
            setattr(self, name + "_", array.astype(np.float32) if single else array)
        self.scale_ = model.scale if self.scale else None
        self.noise_variance_, self.n_samples_ = model.noise_variance, model.n_samples
        self.n_components_, self.n_features_in_ = model.components.shape

    def _fit(self, X: Any) -> Any:
        X = self._admit(X, True)
        shape = (math.nan, math.nan) if is_lazy(X) else X.shape
        model = pca(X, self._wanted(*shape), **self._options())
        self._keep(model, is_single(X))
        self._summary: Factor | None = None
        return X

    def partial_fit(self, X: Any, y: object = None) -> Self:
        """Add a batch of rows. The model becomes what one fit to all the batches so far would give.

        It keeps a matrix of up to d by d between calls. Until `n_components` rows have come, there are only
        as many components as rows. After a `fit` that left variance out, the result is approximate.
        """
        if is_lazy(X):
            raise TypeError(
                "partial_fit takes one batch in memory; pass a Dask array to fit, or its blocks here"
            )
        fitted: PCAResult | None = self.__dict__.get("_result")
        X = self._admit(X, fitted is None)
        if fitted is None:
            rows = _input.open_rows(X)
        else:
            rows = _input.open_matching(X, len(fitted.mean), fitted.feature_names)
        n = rows.n + (fitted.n_samples if fitted else 0)
        request = make_request(
            max(n, rows.d), rows.d, self._wanted(max(n, rows.d), rows.d), **self._options()
        )
        request.most = min(request.most, n)
        summary = summarize(rows, request.threads)
        if fitted:
            single = self.mean_.dtype == np.float32
            summary += self._summary or summary_of(fitted, self.scale_ is not None, single)
        model = fit_summary(summary, request, fitted.feature_names if fitted else rows.names)
        self._keep(model, summary.single)
        self._summary = summary
        return self

    def fit(self, X: Any, y: object = None) -> Self:
        """Find the components of `X`, which may be anything that `pca` takes. `y` is ignored."""
        self._fit(X)
        return self

    def fit_transform(self, X: Any, y: object = None) -> Any:
        """Fit, and return the scores of the same rows."""
        X = self._fit(X)
        return self._scores(self._result, X)

    def _current(self, name: str) -> NDArray[np.float64]:
        """An attribute in float64: as fitted if it has only been rounded, or else as the user left it."""
        shown: NDArray[Any] = np.asarray(getattr(self, name + "_", np.nan))
        fitted = getattr(self.__dict__.get("_result"), name, None)
        if shown is fitted:
            return np.asarray(shown)
        if shown.ndim == 0:  # a model put together by hand may have only components and a mean
            return np.full(len(self.mean_ if name == "mean" else self.components_), shown, np.float64)
        if fitted is not None and np.array_equal(shown, fitted.astype(shown.dtype, copy=False)):
            return np.asarray(fitted)
        return shown.astype(np.float64, copy=False)

    @property
    def result_(self) -> PCAResult:
        """The model as `pca` returns it, to print, plot or save. It follows the fitted attributes."""
        if "components_" not in self.__dict__:
            check_is_fitted(self)
        fitted: PCAResult | None = self.__dict__.get("_result")
        components, variances, ratios, singular_values, mean = map(self._current, ARRAYS)
        r, scale, whitening = len(components), getattr(self, "scale_", None), None
        if self.whiten:
            whitening = 1 / np.sqrt(np.where(variances > 0, variances, np.inf))[:r]
            if fitted is not None and fitted.whitening is not None and variances is fitted.explained_variance:
                whitening = fitted.whitening[:r]
        return PCAResult(
            components, variances[:r], ratios[:r], singular_values[:r], mean,
            np.ones(len(mean)) if scale is None else scale, whitening,
            fitted.total_variance if fitted else float(variances.sum()),
            getattr(self, "noise_variance_", 0.0), getattr(self, "n_samples_", 0),
            fitted.feature_names if fitted else None,
        )  # fmt: skip

    @property
    def _n_features_out(self) -> int:
        return len(self.components_)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "components_")

    def _scores(self, model: PCAResult, X: Any) -> Any:
        if not model.n_components:
            return np.empty((X.shape[0], 0), self.mean_.dtype)
        return model.transform(X, n_threads=self.n_threads)

    def transform(self, X: Any) -> Any:
        """Project rows onto the components, as an array of shape (n, n_components)."""
        return self._scores(self.result_, self._admit(X))

    def inverse_transform(self, X: Any) -> Any:
        """Rebuild rows, in the original units, from their scores. One row may be given as a vector."""
        model = self.result_
        if not model.n_components:
            return np.tile(self.mean_, (len(X), 1))
        if np.ndim(X) == 1:
            return model.inverse_transform(np.reshape(np.asarray(X), (1, -1)))[0]
        return model.inverse_transform(as_table(X), n_threads=self.n_threads)

    def get_covariance(self) -> NDArray[Any]:
        """The covariance of the columns under the probabilistic PCA model, in the original units."""
        return likelihood.covariance(self.result_).astype(self.mean_.dtype, copy=False)

    def get_precision(self) -> NDArray[Any]:
        """The inverse of `get_covariance`."""
        return likelihood.precision(self.result_).astype(self.mean_.dtype, copy=False)

    def score_samples(self, X: Any) -> Any:
        """The log-likelihood of each row under the probabilistic PCA model."""
        return likelihood.log_density(self.result_, self._admit(X), self.n_threads)

    def score(self, X: Any, y: object = None) -> float:
        """The mean log-likelihood of the rows."""
        return float(self.score_samples(X).mean())
