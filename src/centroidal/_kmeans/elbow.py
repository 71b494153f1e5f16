"""The elbow call."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._kernels.fitted import Fitted
from .choosing import CLEAR, LOOK_AHEAD, UNMISTAKABLE, clarities
from .climb import Climb
from .fit import DEFAULTS
from .opening import open_for_job
from .options import check_k, check_options
from .sweep import Sweep

SILHOUETTE_ROWS = 1000


def elbow(
    X: Any, ks: Iterable[int], *, sample_weight: ArrayLike | None = None, **kmeans_options: Any
) -> Sweep:
    """Cluster the rows for each k, and find where more clusters stop paying.

    Parameters
    ----------
    X : array, list, frame or sparse matrix of shape (n, d)
    ks : iterable of int
        The numbers of clusters to try, such as ``range(1, 11)``. To judge the ends of the range,
        one smaller value is fitted too, and three larger ones roughly.
    sample_weight : array of shape (n,), optional
    **kmeans_options
        As for `kmeans`, except that `init` cannot be an array.

    Returns
    -------
    Sweep
    """
    options = check_options(**DEFAULTS | kmeans_options)
    if not isinstance(options.init, str):
        raise ValueError(
            "elbow needs init='k-means++' or 'random': one array of centres cannot start every k"
        )
    if not isinstance(ks, Iterable):
        raise TypeError(f"ks must list the numbers of clusters, such as range(1, 11), not {ks!r}")
    rows, job_type = open_for_job(X, sample_weight, options)
    asked = sorted({check_k(k, rows.n) for k in ks})
    if not asked:
        raise ValueError("ks is empty")

    tried = _with_neighbours(asked, rows.n)
    job = job_type(rows, options, tried[-1], fits=len(tried))
    fits, inertias = {}, []
    climb = _with_progress(Climb(job).through(tried, asked[-1]), len(tried), options.progress)
    for k, fitted in zip(tried, climb, strict=True):
        inertias.append(fitted.inertia)
        if k == 1 or k in asked:
            fits[k] = job.result(fitted)

    counted, witnesses = job.witnesses(SILHOUETTE_ROWS)
    scores = dict(zip(tried, clarities(tried, inertias, counted), strict=True))
    for k in asked:
        if CLEAR <= scores[k] < UNMISTAKABLE and not witnesses.see_gaps(fits[k].centers):
            scores[k] = np.nan
    best_k = max((k for k in asked if scores[k] >= CLEAR), key=scores.__getitem__, default=1)
    return Sweep(np.array(asked), best_k, np.array([scores[k] for k in asked]), fits, counted, witnesses)


def _with_neighbours(ks: list[int], n: int) -> list[int]:
    first_step, last_step = (ks[1] - ks[0], ks[-1] - ks[-2]) if len(ks) > 1 else (1, 1)
    beyond = (ks[-1] + last_step * (i + 1) for i in range(LOOK_AHEAD))
    return sorted({1, max(1, ks[0] - first_step), *ks, *(min(k, n) for k in beyond)})


def _with_progress(fits: Iterator[Fitted], count: int, shown: bool) -> Iterator[Fitted]:
    if not shown:
        yield from fits
        return
    from tqdm.auto import tqdm

    with tqdm(fits, desc="elbow", total=count, unit=" fits") as bar:
        for fitted in bar:
            bar.set_postfix(k=len(fitted.centers), cost=fitted.history[-1], refresh=False)
            yield fitted
