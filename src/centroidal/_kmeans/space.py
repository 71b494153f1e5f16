"""The space in which distances are measured: the columns as given, standardised, or on the unit sphere."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._kernels.rows import Rows


class Space(NamedTuple):
    cosine: bool
    mean: NDArray[np.float64] | None  # both None unless columns are standardised
    scale: NDArray[np.float64] | None

    def _shift(self, sparse: bool) -> NDArray[np.float64] | None:
        # Centring would fill in sparse rows, and it changes no Euclidean distance.
        if sparse and self.cosine:
            raise ValueError(
                "scale=True with metric='cosine' would centre the columns, so X cannot be sparse"
            )
        return None if sparse else self.mean

    def rows(self, rows: Rows) -> Rows:
        if self.scale is None:
            return rows.mapped(normalize=True) if self.cosine else rows
        return rows.mapped(self._shift(rows.sparse), 1 / self.scale, self.cosine)

    def centers(self, centers: Rows, sparse: bool) -> Rows:
        """Fitted centres, to go with rows that are or are not sparse. They already lie on the sphere."""
        return centers if self.scale is None else centers.mapped(self._shift(sparse), 1 / self.scale)

    def starts(self, centers: Rows, sparse: bool) -> Rows:
        """Centres that a user gave, in the user's units and of any length."""
        if self.scale is None:
            return self.rows(centers)
        return centers.mapped(self._shift(sparse), 1 / self.scale, self.cosine)

    def to_user_units(self, centers: NDArray[Any], rows: Rows) -> NDArray[Any]:
        shift = self._shift(rows.sparse)
        largest = np.finfo(rows.dtype).max  # a common fill value, which rounding must not push to infinity
        restored = centers * self.scale + (0 if shift is None else shift)
        return np.asarray(restored.clip(-largest, largest), rows.dtype)


EUCLIDEAN = Space(False, None, None)
COSINE = Space(True, None, None)
