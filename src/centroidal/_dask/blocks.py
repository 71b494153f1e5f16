"""A Dask collection as a list of blocks of whole rows, and the tasks that visit them."""

import functools
import itertools
import math
import operator
import pickle
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import dask
import dask.array as da
import numpy as np
from dask.delayed import Delayed
from dask.highlevelgraph import HighLevelGraph
from dask.task_spec import DataNode, Task, TaskRef

from .._input.data import check_shape
from .._kernels.errors import UnusableValue

FAN_IN = 16  # summaries merged at once
FEW_VALUES = 2**14  # the client makes the last merge of summaries this small, which saves a round trip
# Arguments go with every task while that takes less in all. Otherwise each worker fetches them once.
SMALL_BYTES = 2**19


@dataclass(frozen=True)
class Place:
    """Where a block lies. Unknown numbers are NaN, as in Dask."""

    index: int
    first: Any
    size: Any

    @contextmanager
    def holding(self, block: Any) -> Iterator[None]:
        """Check the block's length, and make errors speak of rows of the whole."""
        if block.shape[0] != self.size and not math.isnan(self.size):
            raise ValueError(
                f"chunk {self.index} has {block.shape[0]} rows, but the Dask array declares {self.size}"
            )
        try:
            yield
        except UnusableValue as error:
            value, row, column = error.args
            place = f"{row} of chunk {self.index}" if math.isnan(self.first) else self.first + row
            raise UnusableValue(value, place, column) from None
        except (TypeError, ValueError) as error:
            if self.index == 0 or "row" not in str(error):
                raise
            kind = TypeError if isinstance(error, TypeError) else ValueError
            raise kind(f"{error} (rows are counted from the start of chunk {self.index})") from None


def _summarize(function: Callable[..., Any], place: Place, *blocks: Any) -> Any:
    # A bad value travels as a summary, so that the first one is reported whichever task ends first.
    try:
        with place.holding(blocks[0]):
            return function(place, *blocks)
    except UnusableValue as error:
        return error


def _merge(merge: Callable[[Any, Any], Any], *summaries: Any) -> Any:
    refusal = next((summary for summary in summaries if isinstance(summary, UnusableValue)), None)
    return refusal or functools.reduce(merge, summaries)


def _length(place: Place, block: Any) -> list[int]:
    return [block.shape[0]]


class Blocks:
    """The blocks of an array, frame or series, in order. Opening them computes nothing.

    `example` is one harmless row of the same type, on which a call can be tried out.
    """

    def __init__(self, X: Any, what: str) -> None:
        if hasattr(type(X), "columns"):
            from dask.dataframe.utils import meta_nonempty

            self.example = meta_nonempty(X._meta).iloc[:1]
            self.parts, self.sizes = X.to_delayed(), (math.nan,) * X.npartitions
        else:
            array = as_array(X, what)
            if array.ndim == 1:
                array = array[:, None]
            check_shape(array.shape, what)
            if math.isnan(array.shape[1]):
                array = array.copy().compute_chunk_sizes()
            if array.numblocks[1] > 1:
                array = array.rechunk({1: -1}, method="tasks")
            self.example = np.zeros((1, array.shape[1]), array.dtype)
            if hasattr(array._meta, "tocsr"):
                self.example = type(array._meta)(self.example)
            # Optimising would drop the futures of a persisted array, and the cluster would free its data.
            self.parts, self.sizes = array.to_delayed(optimize_graph=False).ravel().tolist(), array.chunks[0]

    def find_sizes(self) -> None:
        if math.isnan(sum(self.sizes)):
            self.sizes = tuple(self.reduce("count", _length))

    @property
    def places(self) -> list[Place]:
        firsts = itertools.accumulate(self.sizes, initial=0)
        return [Place(*numbers) for numbers in zip(itertools.count(), firsts, self.sizes, strict=False)]

    def graph(self, name: str, tasks: list[Any], beside: Sequence["Blocks"] = ()) -> Any:
        layer = {task.key: task for task in tasks}
        return HighLevelGraph.from_collections(name, layer, [other.parts[0] for other in (self, *beside)])

    def reduce(
        self,
        title: str,
        function: Callable[..., Any],
        merge: Callable[[Any, Any], Any] = operator.add,
        beside: Sequence["Blocks"] = (),
        values: int = 0,
    ) -> Any:
        """One pass: ``function(place, block, *blocks beside it)`` for each block that may have rows.

        The tree that merges the results is fixed, so the bits do not depend on the scheduler. `values`
        is about how many numbers a result holds.
        """
        name = task_name(title)
        (call, tasks), level = share(function, len(self.parts)), []
        for place in self.places:
            if place.size != 0:
                inputs = (TaskRef(blocks.parts[place.index].key) for blocks in (self, *beside))
                level.append(Task((name, place.index), _summarize, call, place, *inputs))
        tasks += level
        while len(level) > (FAN_IN if values <= FEW_VALUES else 1):
            merging, parts = task_name("merge"), [task.ref() for task in level]
            level = [
                Task((merging, i), _merge, merge, *parts[i : i + FAN_IN])
                for i in range(0, len(parts), FAN_IN)
            ]
            tasks += level
        graph = self.graph(name, tasks, beside)
        last = [Delayed(task.key, graph, layer=name) for task in level]
        summary = _merge(merge, *dask.compute(*last, optimize_graph=False))
        if isinstance(summary, UnusableValue):
            raise summary
        return summary


def task_name(title: str) -> str:
    return f"centroidal-{title}-{uuid.uuid4().hex}"


def share(function: Callable[..., Any], users: int) -> tuple[Any, list[Any]]:
    """How tasks refer to a function that holds centres or components, and the nodes that this takes."""
    if users * len(pickle.dumps(function)) < SMALL_BYTES:
        return function, []
    node = DataNode(task_name("call"), function)
    return node.ref(), [node]


def as_array(values: Any, what: str) -> Any:
    """A Dask array, or the values of a series as one."""
    if isinstance(values, da.Array):
        return values
    if hasattr(type(values), "to_dask_array"):
        # Nullable numbers would become objects.
        nullable = not isinstance(values.dtype, np.dtype) and values.dtype.kind in "fiub"
        return (values.astype(np.float64) if nullable else values).to_dask_array()
    raise TypeError(f"{what} must be a Dask array or frame, not a {type(values).__name__}")
