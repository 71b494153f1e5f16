"""A bounded weighted sample that stands in for the chunks on the client.

As in memory, half is drawn by weight and half by cost to rough centres. Each chunk draws as many rows as the
larger of its shares of the two calls for, so no row is less likely than in one draw over all of them.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import _input, _kernels
from .._kernels.rows import Rows
from .._kmeans.space import EUCLIDEAN, Space
from .chunks import Chunk, Chunks


def sample_size(k: int, d: int) -> int:
    """256 rows a centre and at least 2¹⁵, within 2²⁴ values unless that leaves under 16 rows a centre."""
    return max(min(max(256 * k, 2**15), 2**24 // d), 16 * k)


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
    values: Any
    if chunks.sparse:
        from scipy.sparse import vstack

        values = vstack(parts, format="csr")
    else:
        values = np.concatenate(parts)
    weights = np.concatenate(weight_parts)
    index = np.flatnonzero(weights)
    weights = np.pad(weights[index], (0, max(0, least - len(index))))
    return _input.open_rows(values[np.resize(index, len(weights))]).weighted(weights)
