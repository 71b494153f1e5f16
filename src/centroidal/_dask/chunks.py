"""The door for Dask collections: what `Rows` is to an array in memory."""

import math
import operator
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import dask.array as da
import numpy as np
from numpy.typing import NDArray

from .. import _input
from .._input.arrays import real_array
from .._input.data import check_largest_weight, check_shape, largest_weight
from .._kernels.rows import Rows
from .blocks import Blocks, Place, as_array


@dataclass
class Chunk:
    """What a task is given."""

    rows: Rows
    place: Place
    threads: int
    labels: Any = None


@dataclass
class _Visit:
    function: Callable[..., Any]
    arguments: tuple[Any, ...]
    width: int
    names: tuple[Any, ...] | None
    weighted: bool
    threads: int

    def __call__(self, place: Place, block: Any, *columns: Any) -> Any:
        rows = _input.open_matching(block, self.width, self.names)
        if self.weighted:
            rows = rows.weighted(_as_weights(columns[0]))
        labels = (column[:, 0] for column in columns[self.weighted :])
        return self.function(Chunk(rows, place, self.threads, *labels), *self.arguments)


def _as_weights(column: Any) -> NDArray[np.float64]:
    return np.require(real_array(column, "sample_weight")[:, 0], np.float64, ["C", "A"])


def _weigh(place: Place, column: Any) -> list[Any]:
    weights = _as_weights(column)
    try:
        largest = largest_weight(weights, place.first)
    except ValueError as error:
        return [error]  # it has the row of the whole already
    return [(weights.sum(), np.count_nonzero(weights), largest)]


def task_threads(n_threads: int | None) -> int:
    """Dask already runs a task on every core that it was given."""
    return _input.thread_count(1 if n_threads is None else n_threads)


class Chunks:
    """Rows in chunks of known length, with their weights. The attributes mean what those of `Rows` do."""

    def __init__(self, blocks: Blocks, example: Rows, threads: int) -> None:
        blocks.find_sizes()
        self.blocks, self.threads = blocks, threads
        self.n, self.d, self.names = int(sum(blocks.sizes)), example.d, example.names
        self.sparse, self.single, self.dtype = example.sparse, example.single, example.dtype
        check_shape((self.n, self.d), "X")
        self.weights: Blocks | None = None
        self.chunk_weights = np.array(blocks.sizes, np.float64)
        self.counted = self.n  # rows that have weight

    @property
    def total_weight(self) -> float:
        return float(self.chunk_weights.sum())

    def column(self, values: Any, what: str, entry: str) -> Blocks:
        """One value for each row, cut as the rows are."""
        lazy = _input.is_lazy(values)
        array = as_array(values, what) if lazy else values
        if math.isnan(array.size):
            array = array.copy().compute_chunk_sizes()
        if array.shape != (self.n,):
            raise ValueError(
                f"{what} must have one {entry} for each of {self.n} rows, not shape {array.shape}"
            )
        if lazy:
            return Blocks(array.rechunk((self.blocks.sizes,), method="tasks"), what)
        # Otherwise the values would be sent anew with every pass.
        return Blocks(da.from_array(array, (self.blocks.sizes,), name=False).persist(), what)

    def weigh(self, sample_weight: Any) -> None:
        if np.ndim(sample_weight) == 0:
            weight = _input.open_weights(sample_weight, 1)[0]
            sample_weight = da.full(self.n, weight, chunks=(self.blocks.sizes,))
        elif not _input.is_lazy(sample_weight):
            sample_weight = _input.open_weights(sample_weight, self.n)
        self.weights = self.column(sample_weight, "sample_weight", "weight")
        table = np.zeros((len(self.blocks.sizes), 3))
        filled = np.flatnonzero(self.blocks.sizes)
        for index, found in zip(filled, self.weights.reduce("weigh", _weigh), strict=True):
            if isinstance(found, ValueError):
                raise found
            table[index] = found
        check_largest_weight(table[:, 2].max())
        self.chunk_weights, self.counted = table[:, 0], int(table[:, 1].sum())

    def reduce(
        self,
        function: Callable[..., Any],
        *arguments: Any,
        merge: Callable[[Any, Any], Any] = operator.add,
        labels: Blocks | None = None,
        values: int = 0,
    ) -> Any:
        """One pass, which merges ``function(chunk, *arguments)`` over the chunks that have rows."""
        visit = _Visit(function, arguments, self.d, self.names, self.weights is not None, self.threads)
        beside = [blocks for blocks in (self.weights, labels) if blocks is not None]
        return self.blocks.reduce(
            function.__name__.strip("_").replace("_", "-"), visit, merge, beside, values
        )


def open_chunks(
    X: Any,
    sample_weight: Any,
    n_threads: int | None,
    fitted: tuple[int, tuple[Any, ...] | None] | None = None,
) -> Chunks:
    """Describe a Dask collection, for a model of the `fitted` width and names if there is one."""
    blocks = Blocks(X, "X")
    example = _input.open_matching(blocks.example, *fitted) if fitted else _input.open_rows(blocks.example)
    chunks = Chunks(blocks, example, task_threads(n_threads))
    if sample_weight is not None:
        chunks.weigh(sample_weight)
    return chunks


def add_parts(a: tuple[Any, ...], b: tuple[Any, ...]) -> tuple[Any, ...]:
    return tuple(map(operator.add, a, b))
