"""The true optimum for one column, where clusters are runs of the sorted values."""

import numpy as np

from .. import _kernels
from .._kernels.rows import Rows

MOST_ROWS = 2**21
MOST_CELLS = 2**24  # distinct values times k: four bytes and a few nanoseconds each


def sorted_line(rows: Rows, threads: int) -> "_kernels.kmeans.Line":
    """`rows` is the kernels' float64 working copy, so its values are scaled and checked."""
    column, weights = rows.source[:, 0], rows.weight_array
    if weights is None:
        return _kernels.kmeans.Line(np.sort(column), None, threads)
    order = np.argsort(column)
    return _kernels.kmeans.Line(column[order], weights[order] / weights.max(), threads)


def best_centers(line: "_kernels.kmeans.Line", k: int, largest_k: int) -> Rows | None:
    """None if they would cost too much to find."""
    largest_k = min(largest_k, line.n - 1, MOST_CELLS // line.n)
    return Rows(line.centers(k, largest_k)) if 1 < k <= largest_k else None
