"""Results with one row for each row of the input, as Dask arrays that are yet to be computed."""

import copy
import functools
from collections.abc import Callable
from dataclasses import replace
from typing import Any, TypeVar

import dask.array as da
import numpy as np
from dask.task_spec import Task, TaskRef

from .._kmeans.result import KMeansResult
from .blocks import Blocks, Place, as_array, share, task_name
from .chunks import task_threads

T = TypeVar("T")


def _apply(function: Callable[[Any], Any], nothing: Any, place: Place, block: Any) -> Any:
    with place.holding(block):
        return function(block) if block.shape[0] else nothing


def _portable(method: Callable[..., Any]) -> Callable[..., Any]:
    """A copy that later changes to its model do not reach, and that leaves the fitted rows' labels behind."""
    model = getattr(method, "__self__", None)
    if isinstance(model, KMeansResult):
        method = getattr(replace(model, labels=np.empty(0, np.int32)), method.__name__)
    return copy.deepcopy(method)


def map_rows(method: Callable[..., Any], X: Any, n_threads: int | None) -> Any:
    """``method(X, n_threads=...)``, block by block."""
    blocks = X if isinstance(X, Blocks) else Blocks(X, "X")
    function = functools.partial(_portable(method), n_threads=task_threads(n_threads))
    nothing = function(blocks.example)[:0]  # a wrong width or type is refused now
    name, columns = task_name("rows"), nothing.shape[1:]
    call, tasks = share(function, len(blocks.parts))
    for place, part in zip(blocks.places, blocks.parts, strict=True):
        key = (name, place.index, *[0] * len(columns))
        tasks.append(Task(key, _apply, call, nothing, place, TaskRef(part.key)))
    chunks = (blocks.sizes, *((width,) for width in columns))
    return da.Array(blocks.graph(name, tasks), name, chunks, meta=nothing)


def map_labels(method: Callable[[Any], T], labels: Any) -> T:
    """``method(labels)``, which adds an axis to labels of any shape."""
    array, function = as_array(labels, "labels"), _portable(method)
    example = function(np.zeros((1,) * array.ndim, array.dtype))
    chunks = (*array.chunks, example.shape[-1:])
    return array.map_blocks(  # type: ignore[no-any-return]
        function, new_axis=array.ndim, chunks=chunks, meta=example[..., :0], name=task_name("centers")
    )
