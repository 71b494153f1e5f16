"""The fitted model."""

import os
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from .._input import is_lazy, lazily, open_matching
from .projection import reconstruction_errors, restore_rows, transform_rows

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(eq=False)
class PCAResult:
    """Principal components, as `pca` returns them. Its arrays are float64 for every input.

    Attributes
    ----------
    components : ndarray of shape (n_components, d)
        Orthonormal directions in the centred and scaled columns, by falling variance. The largest entry of
        each is positive; among tied entries, the first.
    explained_variance : ndarray of shape (n_components,)
        The variance along each component (ddof=1).
    explained_variance_ratio : ndarray of shape (n_components,)
        Each variance as a share of `total_variance`, or 0 if the data is constant.
    singular_values : ndarray of shape (n_components,)
        Those of the centred, scaled and weighted data.
    mean, scale : ndarray of shape (d,)
        Rows are mapped to ``(x - mean) / scale`` before they are projected. `scale` is all ones unless it
        was asked for.
    whitening : ndarray of shape (n_components,) or None
        What each score is multiplied by: one over its deviation, or 0 for a component that is rounding noise.
        None unless it was asked for.
    total_variance : float
        The sum of the variances of all the (scaled) columns.
    noise_variance : float
        The mean variance of the components that were left out, or 0 if none was.
    n_samples : int
        The number of rows fitted.
    feature_names : tuple or None
        The column labels, if a frame was fitted.

    Notes
    -----
    The methods take whatever `pca` takes, and match a frame's columns by name. Scores and rebuilt rows are
    float32 for float32 input, and otherwise float64. `n_threads` is by default all that this process may use.
    """

    components: NDArray[np.float64]
    explained_variance: NDArray[np.float64]
    explained_variance_ratio: NDArray[np.float64]
    singular_values: NDArray[np.float64]
    mean: NDArray[np.float64]
    scale: NDArray[np.float64]
    whitening: NDArray[np.float64] | None
    total_variance: float
    noise_variance: float
    n_samples: int
    feature_names: tuple[Any, ...] | None

    @property
    def n_components(self) -> int:
        """The number of components kept."""
        return len(self.components)

    @property
    def loadings(self) -> NDArray[np.float64]:
        """The components as columns, each times its deviation: shape (d, n_components).

        With ``scale=True`` these are the correlations between the columns and the scores.
        """
        return self.components.T * np.sqrt(self.explained_variance)

    def transform(self, X: Any, *, n_threads: int | None = None) -> NDArray[np.floating[Any]]:
        """Project rows onto the components, with the mean, scale and whitening of the fit.

        Parameters
        ----------
        X : array-like of shape (n, d)
        n_threads : int, optional

        Returns
        -------
        scores : ndarray of shape (n, n_components)
        """
        if is_lazy(X):
            return lazily(self.transform, X, n_threads)
        return transform_rows(self, open_matching(X, len(self.mean), self.feature_names), n_threads)

    def inverse_transform(self, Z: Any, *, n_threads: int | None = None) -> NDArray[np.floating[Any]]:
        """Rebuild rows, in the original units, from their scores.

        Parameters
        ----------
        Z : array-like of shape (n, n_components)
        n_threads : int, optional

        Returns
        -------
        rows : ndarray of shape (n, d)
        """
        if is_lazy(Z):
            return lazily(self.inverse_transform, Z, n_threads)
        return restore_rows(self, open_matching(Z, self.n_components, None, what="Z"), n_threads)

    def reconstruction_error(self, X: Any, *, n_threads: int | None = None) -> NDArray[np.float64]:
        """The squared distance from each row to its reconstruction, in the original units.

        Parameters
        ----------
        X : array-like of shape (n, d)
        n_threads : int, optional

        Returns
        -------
        errors : ndarray of shape (n,)
        """
        if is_lazy(X):
            return lazily(self.reconstruction_error, X, n_threads)
        return reconstruction_errors(self, open_matching(X, len(self.mean), self.feature_names), n_threads)

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw each component's share of the variance, and the running total.

        Parameters
        ----------
        ax : Axes, optional

        Returns
        -------
        Axes
        """
        from .._plots import variance

        return variance(self, ax)

    def biplot(self, X: Any, labels: Any = None, ax: "Axes | None" = None) -> "Axes":
        """Draw rows in the first two components, with the loadings.

        Parameters
        ----------
        X : array-like of shape (n, d)
        labels : array-like of shape (n,), optional
            Rows of one label get one colour.
        ax : Axes, optional

        Returns
        -------
        Axes
        """
        from .._plots import biplot

        return biplot(self, X, labels, ax)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the result, atomically, as an .npz file that `load` reads.

        Parameters
        ----------
        path : str or path-like
            No suffix is added.
        """
        from .._storage import save

        save(self, path)

    def __repr__(self) -> str:
        from .._display import of_pca

        return of_pca(self).text()

    def _repr_html_(self) -> str:
        from .._display import of_pca

        return of_pca(self).html()
