"""How much refinement a fit gets. Effort follows from the shape alone, so a seed always gives one result."""

from typing import NamedTuple


class Effort(NamedTuple):
    sample: int  # rows to search on, or 0 for all of them
    swaps: int


PARAMS = [2048, 150, 20]


def effort_for(n: int, d: float, k: int, warm: bool = False) -> Effort:
    size = max(PARAMS[0], PARAMS[1] * k)
    return Effort(size if n > 2 * size else 0, PARAMS[2] // (3 if warm else 1))
