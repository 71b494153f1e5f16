"""The k-means call."""

from typing import Any

from numpy.typing import ArrayLike

from .._input.options import RandomState
from .opening import open_for_job
from .options import check_k, check_options
from .result import KMeansResult


def kmeans(
    X: Any,
    k: int,
    *,
    init: str | ArrayLike = "k-means++",
    n_init: int | str = "auto",
    refine: bool | str = "auto",
    max_iter: int = 300,
    tol: float = 1e-4,
    sample_weight: ArrayLike | None = None,
    metric: str = "euclidean",
    scale: bool = False,
    empty: str = "farthest",
    random_state: RandomState = None,
    n_threads: int | None = None,
    progress: bool = False,
) -> KMeansResult:
    """Split rows into k clusters with the least sum of squared distances to their centres.

    Parameters
    ----------
    X : array, list, pandas or Polars frame, SciPy sparse matrix or Dask array, of shape (n, d)
        Any real dtype and layout. It is never changed. A 1-D input is one column.
    k : int
        The number of clusters.
    init : "k-means++", "random" or array of shape (k, d)
        Greedy k-means++, k distinct rows, or the centres to start from. Unless it is an array,
        clusters are numbered in lexicographic order of their centres.
    n_init : int or "auto"
        Independent starts, of which the best is kept. "auto" is 1, but 2 for some small refined fits
        and 10 for unrefined random starts.
    refine : bool or "auto"
        Improve each start by swapping centres and moving single rows before the final Lloyd run.
        "auto" is on unless `init` is an array. False gives the textbook algorithm.
    max_iter : int
        The most steps of the final Lloyd run.
    tol : float
        Stop when the centres' squared movements add up to `tol` times the distortion per column.
        0 runs until no label changes.
    sample_weight : array of shape (n,), optional
        A row of weight 2 counts as two rows.
    metric : "euclidean" or "cosine"
        "cosine" brings rows and centres to length 1, so a squared distance is 2 (1 - cosine).
    scale : bool
        Standardise the columns. Centres come back in the units of `X`; distances do not.
    empty : "farthest", "random" or "drop"
        A centre that loses all its rows moves to the row farthest from its own centre, moves to
        a random row, or is left out of the result.
    random_state : int, Generator or RandomState, optional
        One seed gives the same bits on any number of threads.
    n_threads : int, optional
        By default, all the cores that this process may use.
    progress : bool
        Show a progress bar with the current distortion.

    Returns
    -------
    KMeansResult

    Examples
    --------
    >>> kmeans([[0, 0], [0, 1], [9, 9], [9, 10]], 2).labels.tolist()
    [0, 0, 1, 1]
    """
    options = check_options(
        init, n_init, refine, max_iter, tol, metric, scale, random_state, n_threads, progress, empty
    )
    rows, job_type = open_for_job(X, sample_weight, options)
    k = check_k(k, rows.n)
    if not options.progress:
        return job_type(rows, options, k).fit(k)

    from tqdm.auto import tqdm

    with tqdm(desc=f"k-means, k={k}", unit=" steps") as bar:

        def watch(distortion: float) -> None:
            bar.set_postfix(cost=distortion, refresh=False)
            bar.update()

        result = job_type(rows, options, k).fit(k, watch)
        bar.set_postfix(cost=result.distortion)
        return result


DEFAULTS = {name: value for name, value in (kmeans.__kwdefaults__ or {}).items() if name != "sample_weight"}
