"""PCA on chunks: each operation that the routes ask for is one pass of summaries that add up."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._pca import Factor, LocalSource, Scatter
from .._pca.centring import Centring
from .._scaling import Array, Moments
from .chunks import Chunk, Chunks

Survey = tuple[Moments, NDArray[np.bool_]]


def _local(chunk: Chunk) -> LocalSource:
    return LocalSource(chunk.rows, chunk.threads)


def _entries(chunk: Chunk) -> int:
    return _local(chunk).entries


def _survey(chunk: Chunk) -> Survey:
    return _local(chunk).survey()


def _merge_surveys(a: Survey, b: Survey) -> Survey:
    return a[0] + b[0], a[1] & b[1]


def _scatter(chunk: Chunk) -> Scatter:
    return _local(chunk).scatter(False)


def _factor(chunk: Chunk, householder: bool) -> Factor:
    return _local(chunk).factor(householder)


def _times_scatter(chunk: Chunk, centring: Centring, vectors: Array, single: bool) -> Array:
    return _local(chunk).times_scatter(centring, vectors, single)


class ChunkedSource:
    """A `Source` over chunks."""

    def __init__(self, chunks: Chunks) -> None:
        self.chunks, self.n, self.d = chunks, chunks.n, chunks.d
        self.single, self.names = chunks.single, chunks.names
        self.entries: int = chunks.reduce(_entries) if chunks.sparse else self.n * self.d
        self.nbytes = 0  # every task holds a square matrix, so they get no more room than a memory map

    def survey(self) -> Any:
        return self.chunks.reduce(_survey, merge=_merge_surveys)

    def scatter(self, single: bool) -> Any:
        # Float32 products save less than the second pass would cost when they fail the accuracy check.
        return self.chunks.reduce(_scatter, values=self.d**2)

    def factor(self, householder: bool) -> Any:
        return self.chunks.reduce(_factor, householder, values=self.d**2)

    def times_scatter(self, centring: Centring, vectors: Array, single: bool) -> Any:
        return self.chunks.reduce(_times_scatter, centring, vectors, single, values=vectors.size)
