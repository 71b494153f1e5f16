"""Random batches of rows."""

from collections.abc import Iterator

import numpy as np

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
            plain = isinstance(rows.source, np.ndarray)
            yield Rows(rows.source[index]) if plain else _kernels.kmeans.subset(rows, index)
