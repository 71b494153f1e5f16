"""The options of a fit, checked once."""

import math
import numbers
from typing import Any, NamedTuple

from .. import _input
from .._input.options import RandomState
from .._kernels.rows import Rows

STARTS = ("k-means++", "random")  # in the order of the kernels' enums
POLICIES = ("farthest", "random", "drop")
METRICS = ("euclidean", "cosine")


class Options(NamedTuple):
    init: Any  # a name from STARTS, or centres
    restarts: int
    any_restarts: bool  # the user left their number to us
    refine: bool
    max_iter: int
    tol: float
    cosine: bool
    scale: bool
    policy: int
    seed: int
    n_threads: int | None
    progress: bool


def check_options(
    init: Any,
    n_init: int | str,
    refine: bool | str,
    max_iter: int,
    tol: float,
    metric: str,
    scale: bool,
    random_state: RandomState,
    n_threads: int | None,
    progress: bool,
    empty: str = POLICIES[0],
) -> Options:
    given = not isinstance(init, str)
    if not given:
        _input.choice("init", init, STARTS)
    refine = not given if isinstance(refine, str) and refine == "auto" else _input.flag("refine", refine)
    if any_restarts := isinstance(n_init, str) and n_init == "auto":
        restarts = 10 if not given and init == "random" and not refine else 1
    else:
        restarts = _input.count("n_init", n_init)
    if type(tol) not in (float, int) and not isinstance(tol, numbers.Real):
        raise TypeError(f"tol must be a number, not {tol!r}")
    if not 0 <= tol < math.inf:
        raise ValueError(f"tol must be finite and not negative, not {tol!r}")
    return Options(
        init,
        1 if given and not refine else restarts,  # they would all be the same
        any_restarts,
        refine,
        min(_input.count("max_iter", max_iter), 2**62),
        tol,
        _input.choice("metric", metric, METRICS) == "cosine",
        _input.flag("scale", scale),
        POLICIES.index(_input.choice("empty", empty, POLICIES)),
        _input.seed(random_state),
        n_threads,
        _input.flag("progress", progress),
    )


def open_init(options: Options, rows: Rows) -> Rows:
    return _input.open_matching(options.init, rows.d, rows.names, what="init")


def check_k(k: Any, n: int) -> int:
    count = _input.count("k", k)
    if count > n:
        raise ValueError(f"k={count} is more than the number of rows, n_samples={n}")
    return count
