"""How much refinement a fit gets.

The budget is a share of what one textbook fit costs elsewhere. Both costs are rough models in the same unit,
about a nanosecond, and depend on the shape alone. So a seed gives one result however fast the machine is.
"""

from typing import NamedTuple

from .. import _kernels
from .._input import thread_count
from .._kernels.rows import Rows

MOST_SWAPS = 40
ENOUGH_SWAPS = 24  # any budget beyond these goes into a larger sample
LARGEST_SAMPLE = 2**19
SAMPLE_BYTES = 64 * 2**20


class Effort(NamedTuple):
    sample: int  # rows to search on, or 0 for all of them
    swaps: int
    short: bool  # passes share out badly between threads, so fits had better run side by side
    shared: bool  # the swaps are better split between two starts


def effort_for(rows: Rows, k: int, warm: bool = False, whole: int = 0) -> Effort:
    """A `warm` fit starts from the solution for a slightly smaller k, and trades swaps for a larger sample.

    If the rows stand in for a `whole` number of them, those set the budget.
    """
    n, d = rows.n, rows.d
    entries = min(d, 1 + 4 * rows.source.nnz / n) if rows.sparse else d
    budget = 320_000 + 20_000 * k + (whole or n) * (60 + 4 * k + k * entries / 4)
    per_row = (25 if k < 8 else 12) if d <= 4 else 30 + 0.7 * entries + k * (1.2 + entries / 20)
    per_swap = 10 * k * d

    size = max(2048, 150 * k) * (2 if warm and d > 16 else 1)
    size = max(size, min(int(budget / (min(ENOUGH_SWAPS, 2 * k) * per_row)), 4 * size))
    largest = max(16 * k, min(LARGEST_SAMPLE, int(SAMPLE_BYTES / (8 * entries))))
    size = n if n <= min(1.5 * size, LARGEST_SAMPLE) else min(size, largest, n)
    # With few centres one misplaced matters more, so the floor is higher.
    swaps = min(MOST_SWAPS, 6 * k - 2, max(3, min(14, 300 // k), int(budget / (size * per_row + per_swap))))
    short = (whole or n) <= 16_384 and n * (entries + k) <= 1e6
    # With ample swaps the fit is too quick for a second thread to matter.
    shared = short and 1 < k <= 16 and d > 4 and swaps < _kernels.kmeans.AMPLE_SWAPS
    if warm:
        # Among many columns single-row moves do most of the work, if they see all the rows.
        swaps = (swaps + 1) // (4 if d > 16 and size == n else 2)
    elif size < n and (whole or n) > 16_384 and k <= 32:
        swaps *= 2  # these cost little beside the final run, and among few centres restarts are hard to beat
    return Effort(size if size < n else 0, swaps, short, shared)


def seeding_sample(rows: Rows, k: int) -> int:
    """Rows that unrefined k-means++ draws from, or 0 for all. Each pick is a pass over them."""
    size = min(max(16_384, 64 * k), LARGEST_SAMPLE, max(16 * k, SAMPLE_BYTES // (8 * rows.d)))
    return size if k > 2 and rows.n > 4 * size else 0


def threads_for(rows: Rows, k: int, n_threads: int | None, passes: int = 1) -> int:
    # Reading a row costs about as much as eight centres, and keeping its best as much as four columns.
    return thread_count(n_threads, passes * rows.n * (rows.d + 4) * (k + 8) / 32)
