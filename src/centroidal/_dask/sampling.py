"""Bounded samples that stand in for the chunks on the client.

As in memory, a fit's sample is drawn half by weight and half by cost to rough centres. Each chunk draws as
many rows as the larger of its two shares calls for, so no row is less likely than in one draw over all.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import _input, _kernels
from .._kernels.rows import Rows
from .._kmeans.space import EUCLIDEAN, Space
from .blocks import Place
from .chunks import Chunk, Chunks, open_chunks


def sample_size(k: int, d: int) -> int:
    """256 rows a centre and at least 2¹⁵, within 2²⁴ values unless that leaves under 16 rows a centre."""
    return max(min(max(256 * k, 2**15), 2**24 // d), 16 * k)


def _stacked(parts: Any, sparse: bool) -> Any:
    if not sparse:
        return np.concatenate(parts)
    from scipy.sparse import vstack

    return vstack(parts, format="csr")


def _costs(chunk: Chunk, space: Space, rough: NDArray[Any]) -> list[float]:
    costs = _kernels.kmeans.assign(space.rows(chunk.rows), Rows(rough), chunk.threads, True)[1]
    return [costs.sum()]


def _draw(
    chunk: Chunk, space: Space, rough: NDArray[Any] | None, sizes: NDArray[np.int64], seed: int
) -> list[tuple[Any, Any]]:
    rows, index = chunk.rows, chunk.place.index
    centers = None if rough is None else Rows(rough)
    drawn = _kernels.kmeans.chunk_sample(
        rows, space.rows(rows), centers, int(sizes[index]), (seed + index) % 2**64, chunk.threads
    )
    return [] if drawn is None else [(drawn.source, drawn.weight_array)]


def draw(
    chunks: Chunks,
    size: int,
    least: int,
    seed: int,
    space: Space = EUCLIDEAN,
    rough: NDArray[Any] | None = None,
) -> Rows:
    """From `size` to twice that many rows, and up to one more for each chunk, in the user's units.

    Repeats of no weight make the sample up to `least` rows.
    """
    shares = chunks.chunk_weights / chunks.total_weight
    if rough is not None:
        costs = np.zeros(len(shares))
        costs[np.flatnonzero(chunks.blocks.sizes)] = chunks.reduce(_costs, space, rough)
        shares = np.maximum(shares, costs / (costs.sum() or 1.0))
    sizes = np.array(chunks.blocks.sizes) if chunks.n <= size else np.ceil(size * shares).astype(np.int64)
    parts, weight_parts = zip(*chunks.reduce(_draw, space, rough, sizes, seed), strict=True)
    values, weights = _stacked(parts, chunks.sparse), np.concatenate(weight_parts)
    index = np.flatnonzero(weights)
    weights = np.pad(weights[index], (0, max(0, least - len(index))))
    return _input.open_rows(values[np.resize(index, len(weights))]).weighted(weights)


def _pick(index: NDArray[np.intp], place: Place, block: Any) -> list[Any]:
    own = index[slice(*np.searchsorted(index, [place.first, place.first + place.size]))] - place.first
    return [_kernels.kmeans.subset(_input.open_rows(block), own).source] if len(own) else []


def spaced_rows(X: Any, most_rows: Callable[[int], int]) -> tuple[NDArray[np.intp], Any]:
    """The places and values of evenly spaced rows, as many as `most_rows` allows for their width."""
    chunks = open_chunks(X, None, None)
    index = np.unique(np.linspace(0, chunks.n - 1, min(chunks.n, most_rows(chunks.d))).astype(np.intp))
    values = _stacked(chunks.blocks.reduce("pick", partial(_pick, index)), chunks.sparse)
    if chunks.names is None:
        return index, values
    from pandas import DataFrame

    return index, DataFrame(values, columns=chunks.blocks.example.columns)
