"""What a k-means fit returns."""

import os
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import _input, _kernels
from .._kernels.rows import Rows
from .effort import threads_for
from .space import Space
from .steps import check_labels

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(eq=False)
class KMeansResult:
    """A fitted k-means model, and how it divided the rows it was fitted on.

    Attributes
    ----------
    centers : array of shape (k, d)
        In the units of the input: float32 for float32 input, otherwise float64.
    labels : int32 array of shape (n,)
        Each row's nearest centre.
    sizes : array of shape (k,)
        The number of rows in each cluster.
    inertia : float
        The weighted sum of squared distances from rows to their centres.
    cluster_inertias : array of shape (k,)
        Each cluster's part of `inertia`.
    total_weight : float
        The sum of the weights; without weights, the number of rows.
    history : array of shape (n_iter,)
        The distortion after each step of the final Lloyd run.
    converged : bool
        False if that run was cut off by `max_iter`.
    restarts : array of shape (n_init,)
        The inertia that each start reached.
    metric : "euclidean" or "cosine"
    mean, scale : arrays of shape (d,), or None
        The standardisation used with ``scale=True``.
    feature_names : tuple or None
        The columns' names, if the input was a frame.
    """

    centers: NDArray[Any]
    labels: NDArray[np.int32]
    sizes: NDArray[np.int64]
    inertia: float
    cluster_inertias: NDArray[np.float64]
    total_weight: float
    history: NDArray[np.float64]
    converged: bool
    restarts: NDArray[np.float64]
    metric: str
    mean: NDArray[np.float64] | None
    scale: NDArray[np.float64] | None
    feature_names: tuple[Any, ...] | None

    @property
    def distortion(self) -> float:
        """The inertia over the total weight: the textbook's J."""
        return self.inertia / self.total_weight

    @property
    def n_iter(self) -> int:
        """How many times the final Lloyd run moved the centres."""
        return len(self.history)

    def _operands(
        self, X: Any, n_threads: int | None, weights: ArrayLike | None = None, any_order: bool = False
    ) -> tuple[Rows, Rows, int]:
        centers = _input.open_rows(self.centers, what="centers")
        rows = _input.open_matching(X, centers.d, self.feature_names, weights, "X", any_order)
        if self.metric == "cosine" or self.scale is not None:
            space = Space(self.metric == "cosine", self.mean, self.scale)
            rows, centers = space.rows(rows), space.centers(centers, rows.sparse)
        return rows, centers, threads_for(rows, centers.n, n_threads)

    def predict(self, X: Any, *, n_threads: int | None = None) -> NDArray[np.int32]:
        """The nearest centre of each row. A frame's columns are matched by name.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n, d)
        n_threads : int, optional

        Returns
        -------
        labels : int32 array of shape (n,)
        """
        if _input.is_lazy(X):
            return _input.lazily(self.predict, X, n_threads)
        any_order = self.metric != "cosine"  # a row's length rounds by the order of its entries
        return _kernels.kmeans.assign(*self._operands(X, n_threads, None, any_order))[0]

    def transform(self, X: Any, *, n_threads: int | None = None) -> NDArray[Any]:
        """The distance from each row to each centre.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n, d)
        n_threads : int, optional

        Returns
        -------
        distances : array of shape (n, k)
        """
        if _input.is_lazy(X):
            return _input.lazily(self.transform, X, n_threads)
        rows, centers, threads = self._operands(X, n_threads)
        return _kernels.kmeans.distances(rows, centers, threads, rows.dtype)

    def inertia_of(
        self, X: Any, sample_weight: ArrayLike | None = None, *, n_threads: int | None = None
    ) -> float:
        """The weighted sum of squared distances from the rows of `X` to their nearest centres.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n, d)
        sample_weight : array of shape (n,), optional
        n_threads : int, optional

        Returns
        -------
        float
        """
        if _input.is_lazy(X):
            from .._dask import inertia_of

            return inertia_of(self, X, sample_weight, n_threads)
        return float(_kernels.kmeans.assign(*self._operands(X, n_threads, sample_weight), True)[1].sum())

    def inverse_transform(self, labels: ArrayLike) -> NDArray[Any]:
        """The centre of each label: the quantised rows.

        Parameters
        ----------
        labels : integer array of any shape

        Returns
        -------
        rows : array of that shape, with a last axis of d
        """
        if _input.is_lazy(labels):
            from .._dask import map_labels

            return map_labels(self.inverse_transform, labels)
        return self.centers.take(check_labels(labels, len(self.centers)).astype(np.intp), axis=0)

    def plot(self, X: Any, ax: "Axes | None" = None) -> "Axes":
        """Draw the rows of `X` by cluster, with the centres. More than two columns are projected by PCA.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n, d)
        ax : matplotlib Axes, optional

        Returns
        -------
        matplotlib Axes
        """
        from .._plots import clusters

        return clusters(self, X, ax)

    def plot_history(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the distortion after each step of the final run."""
        from .._plots import history

        return history(self, ax)

    def plot_restarts(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the inertia that each start reached, and mark the one that was kept."""
        from .._plots import restarts

        return restarts(self, ax)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the result to exactly `path`, atomically, as an .npz file that `load` reads."""
        from .._storage import save

        save(self, path)

    def __repr__(self) -> str:
        from .._display import of_kmeans

        return of_kmeans(self).text()

    def _repr_html_(self) -> str:
        from .._display import of_kmeans

        return of_kmeans(self).html()
