"""What a call asks for, checked."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from .._input import choice, count, flag, seed, thread_count
from .._input.options import RandomState
from .._scaling import Moments
from .spectrum import Goal

SOLVERS = ("auto", "svd")


@dataclass(slots=True)
class Request:
    """The options of one fit."""

    most: int
    fraction: float | None
    scale: bool
    whiten: bool
    solver: str
    seed: int
    threads: int

    def goal(self, total: float, single: bool) -> Goal:
        return Goal(self.most, self.fraction, total, 1e-4 if single else 1e-8)


def _components(n_components: Any, n: int, d: int) -> tuple[int, float | None]:
    if n_components is None:
        return min(n, d), None
    if isinstance(n_components, float | np.floating):
        if not 0 < n_components <= 1:
            raise ValueError(
                f"n_components must be an integer count or a fraction above 0 and up to 1, not {n_components}"
            )
        return min(n, d), float(n_components)
    most = count("n_components", n_components)
    if most > min(n, d):
        raise ValueError(
            f"n_components is {most}, but data of {n} rows and {d} columns has at most {min(n, d)} components"
        )
    return most, None


def make_request(
    n: int,
    d: int,
    n_components: int | float | None = None,
    *,
    scale: bool = False,
    whiten: bool = False,
    solver: str = "auto",
    random_state: RandomState = None,
    n_threads: int | None = None,
) -> Request:
    """Check the options of `pca` for data of `n` rows and `d` columns."""
    return Request(
        *_components(n_components, n, d),
        flag("scale", scale),
        flag("whiten", whiten),
        choice("solver", solver, SOLVERS),
        # The seed only starts an iteration that runs to convergence, so a fixed one makes fits repeatable.
        0 if random_state is None else seed(random_state),
        thread_count(n_threads, n * max(d, 6) * max(min(n, d), 6) / 8),
    )


def goal_for(moments: Moments, request: Request, single: bool) -> Goal:
    """Also refuses data that varies by so little that its squares underflow."""
    squares = moments.squares
    total = float(squares.sum())
    if request.scale or total < 1e-280:
        if ((squares < 1e-280) & ((moments.offset != 0) | (squares > 0))).any():
            raise ValueError(
                "the input varies by less than 1e-140, so its squares underflow; rescale it first"
            )
        if request.scale:
            total = moments.divisor * int(np.count_nonzero(squares))
    return request.goal(total, single)
