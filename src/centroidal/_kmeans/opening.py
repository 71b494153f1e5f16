"""Which kind of job fits an input."""

from collections.abc import Callable
from functools import partial
from typing import Any

from .. import _input
from .._input.narrowing import find_narrowing
from .job import Job
from .narrowed import NarrowedJob
from .options import Options, open_init


def open_for_job(X: Any, sample_weight: Any, options: Options) -> tuple[Any, Callable[..., Job]]:
    """The rows, and what makes a job of them."""
    if _input.is_lazy(X):
        from .._dask import ChunkedJob, open_chunks

        return open_chunks(X, sample_weight, options.n_threads), ChunkedJob
    rows = _input.open_rows(X, sample_weight)
    if not rows.sparse:
        return rows, Job
    narrowing = find_narrowing(rows, [] if isinstance(options.init, str) else [open_init(options, rows)])
    return rows, Job if narrowing is None else partial(NarrowedJob, narrowing)
