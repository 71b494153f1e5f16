"""Centres as running means of the batches of rows that they have been given."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import _kernels
from .._kernels.rows import Rows
from .._scaling import Array

# A centre is judged once it has had the chance to win this many rows.
PROBATION = 10
# It stays, however few rows it has, if losing it would cost this share of an average cluster's cost.
WORTH_KEEPING = 0.1
# A moved centre lands this far along the way from another centre to one of its rows, and so splits that
# cluster. On the row itself it would, with many columns, win no other.
NUDGE = 0.1


@dataclass
class Record:
    """What must be remembered about each centre, besides its place, to go on updating it."""

    won: Array  # the weight of its rows
    offered: Array  # the weight of all rows since it was placed
    waited: Array  # their number
    lengths: Array  # on the sphere: the length of the mean that the centre is the direction of

    @classmethod
    def blank(cls, k: int) -> "Record":
        return cls(np.zeros(k), np.zeros(k), np.zeros(k), np.ones(k))

    @classmethod
    def after(cls, won: NDArray[Any], total: float) -> "Record":
        """For centres fitted elsewhere, to rows of this `total` weight."""
        return replace(
            cls.blank(len(won)), won=won.astype(np.float64), offered=np.full(len(won), float(total))
        )

    def copy(self) -> "Record":
        return Record(*(array.copy() for array in vars(self).values()))


class RunningMeans:
    def __init__(self, centers: Array, record: Record, spherical: bool, threads: int) -> None:
        self.means = centers * record.lengths[:, None] if spherical else centers
        self.record, self.spherical, self.threads = record, spherical, threads

    def centers(self, copy: bool = False) -> Rows:
        rows = Rows(self.means.copy() if copy else self.means)
        return rows.mapped(normalize=True) if self.spherical else rows

    def finish(self) -> Array:
        if not self.spherical:
            return self.means
        self.record.lengths = np.linalg.norm(self.means, axis=1)
        return _kernels.kmeans.loaded(self.centers(), self.threads)

    def label(self, batch: Rows, measure: bool = True) -> tuple[NDArray[np.int32], Array]:
        return _kernels.kmeans.assign(batch, self.centers(), self.threads, measure)

    def absorb(self, batch: Rows, labels: NDArray[np.int32], memory: float = 1.0) -> None:
        """Move the centres towards their rows. Earlier rows keep the share `memory` of their weight."""
        record = self.record
        kept = record.won * memory
        record.won = kept + np.bincount(labels, batch.weight_array, len(kept))
        record.offered = record.offered * memory + batch.total_weight
        record.waited += batch.n
        _kernels.kmeans.absorb(batch, labels, self.means, kept, record.won, self.threads)

    def reassign(
        self, batch: Rows, labels: NDArray[np.int32], costs: Array, ratio: float, random: np.random.Generator
    ) -> None:
        """Move centres that win few rows, and would be little missed, into costly clusters.

        Rarity alone is no reason to move: a small distant cluster may carry most of the cost.
        """
        record, k = self.record, len(self.means)
        shares = record.won / record.offered
        # A centre that has won nothing is no loss, so it need not wait.
        ripe = (record.waited >= PROBATION * k) | ((record.won == 0) & (record.waited >= 3 * k))
        starved = np.flatnonzero((shares < ratio * shares.max()) & ripe)
        if not len(starved) or not costs.any():
            return
        starved = starved[np.argsort(shares[starved], kind="stable")[: max(1, 2**20 // k)]]
        centers = self.centers()
        gaps = _kernels.kmeans.distances(
            _kernels.kmeans.subset(centers, starved), centers, self.threads, np.float64
        )
        # Starved centres cannot stand in for each other, since both may leave.
        gaps[:, starved] = np.inf
        with np.errstate(invalid="ignore"):
            needed = (
                shares[starved] * gaps.min(axis=1) ** 2
                >= WORTH_KEEPING * costs.sum() / batch.total_weight / k
            )
        record.waited[starved] = 0
        weights: Any = 1.0 if batch.weight_array is None else batch.weight_array
        odds = (
            weights * costs[labels] / np.maximum(np.bincount(labels, batch.weight_array, k)[labels], 1e-300)
        )
        moved = starved[~needed][: np.count_nonzero(odds) // 2]
        if len(moved):
            rows = np.sort(random.choice(batch.n, len(moved), replace=False, p=odds / odds.sum()))
            chosen = _kernels.kmeans.subset(batch, rows)
            self.means[moved] = self.means[labels[rows]]
            totals = np.bincount(moved, minlength=k) / NUDGE
            _kernels.kmeans.absorb(
                chosen, moved.astype(np.int32), self.means, totals * (1 - NUDGE), totals, 1
            )
            record.won[moved] = record.offered[moved] = 0
