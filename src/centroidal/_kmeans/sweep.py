"""What an elbow sweep returns."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .. import _input, _kernels
from .._kernels.rows import Rows
from .choosing import silhouette, thins_out
from .result import KMeansResult
from .space import Space

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class Witnesses(NamedTuple):
    """The sampled rows on which silhouettes and gaps are measured."""

    values: Any
    weights: NDArray[np.float64]
    space: Space

    def see_gaps(self, centers: NDArray[Any]) -> bool:
        """Whether these rows thin out between the clusters."""
        rows = self.space.rows(Rows(self.values))
        mapped = self.space.centers(Rows(centers), rows.sparse)
        to_centers, between = (
            _kernels.kmeans.distances(side, mapped, 1, np.float64) for side in (rows, mapped)
        )
        return thins_out(to_centers, between, self.weights)

    def distances(self) -> NDArray[np.float64]:
        rows = self.space.rows(Rows(self.values))
        step = max(1, 2**22 // rows.d)  # the far side is made dense
        parts = (self.space.rows(Rows(self.values[i : i + step])) for i in range(0, rows.n, step))
        threads = _input.thread_count(None)
        return np.hstack([_kernels.kmeans.distances(rows, part, threads, np.float64) for part in parts])


def draw_witnesses(rows: Rows, space: Space, most: int, seed: int) -> tuple[int, Witnesses]:
    """How many rows have weight, and at most `most` of them."""
    weights = rows.weight_array
    pool = None if weights is None else np.flatnonzero(weights)
    count = rows.n if pool is None else len(pool)
    index = np.arange(min(count, most))
    if count > most:
        index = np.sort(np.random.default_rng(seed).choice(count, most, replace=False))
    if pool is not None:
        index = pool[index]
    values = _kernels.kmeans.subset(rows, index).source
    return count, Witnesses(values, np.ones(len(index)) if weights is None else weights[index], space)


@dataclass(eq=False)
class Sweep:
    """k-means fits for a range of k. ``sweep[k]`` is the fit with k clusters.

    Attributes
    ----------
    ks : array
        The numbers of clusters, rising.
    best_k : int
        The k with the clearest elbow, or 1 if none is clear. ``sweep[1]`` always exists.
    clarities : array
        For each k, how many times steeper the curve is just before it than anywhere in the next three
        steps. An elbow is clear from 1.35. NaN for k=1, where clusters average under two rows, and where
        a faint elbow comes with no gaps between the clusters.
    inertias, distortions, calinski_harabasz, silhouettes : arrays
        One value for each k.
    """

    ks: NDArray[np.int64]
    best_k: int
    clarities: NDArray[np.float64]
    _fits: dict[int, KMeansResult]
    _rows: int
    _witnesses: Witnesses
    _silhouettes: dict[int, float] = field(default_factory=dict)  # those worked out so far

    def __getitem__(self, k: int) -> KMeansResult:
        """The fit with `k` clusters."""
        if k not in self._fits:
            raise KeyError(f"the sweep has no fit with k={k}; it has {self.ks.tolist()}")
        return self._fits[k]

    __iter__ = None  # otherwise Python would iterate by asking for sweep[0]

    @property
    def inertias(self) -> NDArray[np.float64]:
        """The inertia at each k. It never rises."""
        return np.array([self[k].inertia for k in self.ks])

    @property
    def distortions(self) -> NDArray[np.float64]:
        """The inertia over the total weight at each k."""
        return self.inertias / self[1].total_weight

    @property
    def calinski_harabasz(self) -> NDArray[np.float64]:
        """Variance between clusters over variance within them, at each k. Higher is better; NaN for k=1."""
        within = self.inertias
        with np.errstate(divide="ignore", invalid="ignore"):
            return (self[1].inertia - within) / (self.ks - 1) / (within / (self._rows - self.ks))

    @property
    def silhouettes(self) -> NDArray[np.float64]:
        """The mean silhouette at each k, on at most 1,000 sampled rows. Higher is better; NaN for k=1."""
        return self._silhouettes_at(self.ks)

    def _silhouettes_at(self, ks: NDArray[np.int64]) -> NDArray[np.float64]:
        if missing := [k for k in ks.tolist() if k not in self._silhouettes]:
            distances, (values, weights, _) = self._witnesses.distances(), self._witnesses
            self._silhouettes |= {k: silhouette(distances, self[k].predict(values), weights) for k in missing}
        return np.array([self._silhouettes[k] for k in ks])

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the distortion against k, and mark the choice.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            By default, those of a new figure.

        Returns
        -------
        matplotlib.axes.Axes
        """
        from .._plots import elbow

        return elbow(self, ax)

    def __repr__(self) -> str:
        from .._display import of_sweep

        return of_sweep(self).text()

    def _repr_html_(self) -> str:
        from .._display import of_sweep

        return of_sweep(self).html()
