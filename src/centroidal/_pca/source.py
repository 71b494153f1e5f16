"""The few operations on rows that the routes need. Each is a sum over blocks of rows."""

from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from .._kernels.rows import Rows
from .._scaling import Array, Moments, survey_columns
from .centring import Centring
from .factor import Factor, householder_factor, summarize
from .scatter import Scatter, scatter_of

# Bytes of working memory that any input may use, beyond its own size.
ALLOWANCE = 200e6


class Source(Protocol):
    """Rows that may lie anywhere. For chunks, add up what a `LocalSource` gives for each."""

    n: int
    d: int
    entries: int  # values stored
    nbytes: int  # working memory may grow by this much
    single: bool
    names: tuple[object, ...] | None

    def survey(self) -> tuple[Moments, NDArray[np.bool_]]:
        """The moments, and which columns are stored in every row. The second merges by `&`."""

    def scatter(self, single: bool) -> Scatter:
        """The scatter matrix, from float32 products if `single` allows them."""

    def factor(self, householder: bool) -> Factor:
        """The triangular factor, by Householder's QR or by whatever is quickest."""

    def times_scatter(self, centring: Centring, vectors: Array, single: bool) -> Array:
        """Each row of `vectors` times the scatter matrix under `centring`."""


class LocalSource:
    """Rows in this process."""

    def __init__(self, rows: Rows, threads: int) -> None:
        self.rows, self.threads = rows, threads
        self.n, self.d, self.nbytes = rows.n, rows.d, rows.nbytes
        self.single, self.names = rows.single, rows.names
        self.entries: int = rows.source.nnz if rows.sparse else rows.n * rows.d
        self._survey: tuple[Moments, NDArray[np.bool_]] | None = None

    def survey(self) -> tuple[Moments, NDArray[np.bool_]]:
        self._survey = self._survey or survey_columns(self.rows, self.threads)
        return self._survey

    def scatter(self, single: bool) -> Scatter:
        return scatter_of(self.rows, single, self.threads)

    def factor(self, householder: bool) -> Factor:
        if householder:
            return householder_factor(self.rows, self.threads)
        return summarize(self.rows, self.threads)

    def times_scatter(self, centring: Centring, vectors: Array, single: bool) -> Array:
        return centring.times_scatter(self.rows, vectors, single, self.threads)
