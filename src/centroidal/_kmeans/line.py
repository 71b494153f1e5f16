"""The true optimum for one column, where clusters are runs of the sorted values."""

import numpy as np
from numpy.typing import NDArray

from .. import _kernels
from .._kernels.rows import Rows

MOST_ROWS = 2**21
MOST_CELLS = 2**24  # distinct values times k: four bytes and some ten nanoseconds each


class Line:
    """The distinct values of a column, with their weights. It reads the kernels' float64 working copy."""

    def __init__(self, rows: Rows, threads: int) -> None:
        self.threads = threads
        column = rows.source[:, 0]
        if rows.weight_array is None:
            self.values, counts = np.unique(column, return_counts=True)
            self.weights = counts.astype(np.float64)
        else:
            used = rows.weight_array > 0
            self.values, index = np.unique(column[used], return_inverse=True)
            self.weights = np.bincount(index, rows.weight_array[used] / rows.weight_array.max()).astype(float)
        self._solved: tuple[NDArray[np.float64], NDArray[np.int32]] | None = None

    def _means(self, starts: NDArray[np.intp]) -> NDArray[np.float64]:
        first = self.values[starts]
        offsets = self.values - np.repeat(first, np.diff(starts, append=len(self.values)))
        sums, weights = np.add.reduceat(offsets * self.weights, starts), np.add.reduceat(self.weights, starts)
        return np.asarray(first + sums / weights)

    def _gaps(self, k: int) -> NDArray[np.float64]:
        """The gaps between neighbours, shortened where they are so wide that running sums would lose digits.

        Spanning a gap g between weights a and b costs at least g²ab/(a + b). Once that exceeds the cost of
        some k clusters, no best cluster spans it, and its width makes no difference.
        """
        gaps = np.diff(self.values)
        starts = np.r_[0, np.sort(np.argpartition(gaps, len(gaps) - k + 1)[len(gaps) - k + 1 :]) + 1]
        means = np.repeat(self._means(starts), np.diff(starts, append=len(self.values)))
        cost = (self.weights * (self.values - means) ** 2).sum()
        with np.errstate(over="ignore"):
            widest = 2 * np.sqrt(cost / self.weights[1:] + cost / self.weights[:-1])
        return np.asarray(np.minimum(gaps, widest))

    def centers(self, k: int, largest_k: int) -> Rows | None:
        """The best k centres, or None if they cost too much to find. One table serves up to `largest_k`."""
        n = len(self.values)
        if not 1 < k < n or n * k > MOST_CELLS:
            return None
        gaps = self._gaps(k)
        if self._solved is None or len(self._solved[1]) < k or not np.array_equal(gaps, self._solved[0]):
            places = np.r_[0, np.cumsum(gaps)]
            places = (places - np.average(places, weights=self.weights)) / (places[-1] or 1)
            weights, sums = np.r_[0, np.cumsum(self.weights)], np.r_[0, np.cumsum(self.weights * places)]
            layers = min(largest_k, MOST_CELLS // n) if np.array_equal(gaps, np.diff(self.values)) else k
            self._solved = gaps, _kernels.kmeans.split_line(weights, sums, layers, self.threads)
        cuts = [n]
        for layer in self._solved[1][k - 1 :: -1]:
            cuts.append(layer[cuts[-1]])
        starts = np.unique(cuts[1:])
        return Rows(self._means(starts)[:, None])
