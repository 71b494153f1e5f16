"""The calls that fit a model."""

from typing import Any

from .._input import is_lazy, open_rows
from .._input.options import RandomState
from .assemble import assemble
from .factor import Factor
from .request import Request, make_request
from .result import PCAResult
from .routes import solve
from .source import LocalSource, Source
from .tall import solve_factor


def fit_source(source: Source, request: Request) -> PCAResult:
    return assemble(solve(source, request), request, source.single, source.names)


def fit_summary(summary: Factor, request: Request, names: tuple[Any, ...] | None = None) -> PCAResult:
    """The model that one fit to all the summarised rows would give."""
    return assemble(solve_factor(summary, request), request, summary.single, names)


def pca(
    X: Any,
    n_components: int | float | None = None,
    *,
    scale: bool = False,
    whiten: bool = False,
    sample_weight: Any = None,
    solver: str = "auto",
    random_state: RandomState = None,
    n_threads: int | None = None,
) -> PCAResult:
    """Find the directions in which the rows of `X` vary most.

    Each variance agrees with a float64 SVD of the centred data to 1e-8 (1e-4 for float32 input), or as far as
    that SVD resolves it.

    Parameters
    ----------
    X : array-like, frame, memory map, sparse matrix or Dask array of shape (n, d)
        It is neither changed nor copied.
    n_components : int or float, optional
        A count, or a fraction: the fewest components that retain that share of the variance. By default
        ``min(n, d)``.
    scale : bool, default False
        Divide each column by its standard deviation (ddof=1). Constant columns are left alone.
    whiten : bool, default False
        Make `transform` return scores of variance 1. Components that are rounding noise give 0.
    sample_weight : array-like of shape (n,), optional
        A row of weight 3 counts as three rows. Weights too small to be counts, such as ones that sum to 1,
        are taken as relative.
    solver : {"auto", "svd"}, default "auto"
        "auto" picks a route by shape, checks its accuracy and moves to a safer one if needed. "svd" always
        takes the SVD of a Householder QR's triangle.
    random_state : int, Generator or RandomState, optional
        The start of the iteration used on large or sparse data. It moves the result only within the accuracy
        above. The default is a fixed start.
    n_threads : int, optional
        By default, all that this process may use.

    Returns
    -------
    PCAResult

    Examples
    --------
    >>> model = pca([[0, 0], [1, 1], [2, 2]], 1)
    >>> model.explained_variance
    array([2.])
    """
    lazy = is_lazy(X)
    if lazy:
        from .._dask import ChunkedSource, open_chunks
    rows: Any = open_chunks(X, sample_weight, n_threads) if lazy else open_rows(X, sample_weight)
    request = make_request(
        rows.n,
        rows.d,
        n_components,
        scale=scale,
        whiten=whiten,
        solver=solver,
        random_state=random_state,
        n_threads=n_threads,
    )
    return fit_source(ChunkedSource(rows) if lazy else LocalSource(rows, request.threads), request)
