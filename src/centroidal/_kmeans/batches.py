"""Random batches of rows."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from .. import _kernels
from .._kernels.rows import Rows


def batches(rows: Rows, size: int, random: np.random.Generator) -> Iterator[Rows]:
    """Endless unweighted batches, in which a row's chance follows its weight; or all the rows, if they fit.

    A batch takes one row from each of `size` stretches of equal weight, at another place each time. So sorted
    data gives even batches, and one pass sees each row about once.
    """
    while size >= rows.n:
        yield rows
    ends = None if rows.weight_array is None else np.cumsum(rows.weight_array)
    last = rows.n - 1 if ends is None else np.searchsorted(ends, ends[-1])
    slots, stretch, firsts = round(rows.n / size), rows.total_weight / size, np.arange(size)
    while True:
        offsets = random.random(size)
        for slot in random.permutation(slots):
            places = offsets + slot / slots
            places = (firsts + (places - np.floor(places))) * stretch
            index = places.astype(np.intp) if ends is None else np.searchsorted(ends, places, "right")
            np.minimum(index, last, out=index)
            yield _gathered(rows, index)


def _gathered(rows: Rows, index: NDArray[np.intp]) -> Rows:
    array = rows.source
    if not isinstance(array, np.ndarray):
        return _kernels.kmeans.subset(rows, index)
    # `take` is up to three times as fast, but would first copy an array of any other layout whole.
    return Rows(array.take(index, 0) if array.flags.c_contiguous and array.flags.aligned else array[index])
