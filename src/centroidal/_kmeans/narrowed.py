"""Fits to sparse rows that leave most columns empty. Those add nothing to any distance."""

from dataclasses import replace

from .. import _kernels
from .._input.narrowing import Narrowing
from .._kernels.rows import Rows
from .job import Job
from .options import Options, open_init
from .result import KMeansResult
from .space import Space
from .sweep import Witnesses, draw_witnesses


def checked_and_narrowed(rows: Rows, narrowing: Narrowing) -> Rows:
    _kernels.kmeans.check_values(rows)  # first, so that errors name the true column
    return narrowing.narrowed(rows)


def _widened_space(space: Space, narrowing: Narrowing) -> Space:
    if space.mean is None or space.scale is None:
        return space
    return Space(space.cosine, narrowing.widened(space.mean), narrowing.widened(space.scale, 1))


def widened_result(result: KMeansResult, narrowing: Narrowing) -> KMeansResult:
    _, mean, scale = _widened_space(Space(False, result.mean, result.scale), narrowing)
    return replace(result, centers=narrowing.widened(result.centers), mean=mean, scale=scale)


class NarrowedJob(Job):
    def __init__(
        self, narrowing: Narrowing, rows: Rows, options: Options, largest_k: int, *, fits: int = 1
    ) -> None:
        super().__init__(checked_and_narrowed(rows, narrowing), options, largest_k, fits=fits)
        self.narrowing, self.wide_rows, self.column_share = narrowing, rows, len(narrowing.kept) / rows.d

    def open_start(self) -> Rows:
        return self.narrowing.narrowed(open_init(self.options, self.wide_rows))

    def finished(self, result: KMeansResult) -> KMeansResult:
        return widened_result(result, self.narrowing)

    def witnesses(self, most: int) -> tuple[int, Witnesses]:
        space = _widened_space(self.space, self.narrowing)
        return draw_witnesses(self.wide_rows, space, most, self.options.seed)
