"""Rows and options, prepared once for any number of fits."""

from collections.abc import Callable
from functools import cached_property, cmp_to_key
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import _kernels
from .._kernels.fitted import Fitted
from .._kernels.rows import Rows
from .._scaling import column_scaling
from .effort import Effort, effort_for, seeding_sample, threads_for
from .empties import report_empty_clusters
from .line import MOST_ROWS, best_centers, sorted_line
from .options import POLICIES, STARTS, Options, open_init
from .result import KMeansResult
from .space import COSINE, EUCLIDEAN, Space
from .sweep import Witnesses, draw_witnesses

Watcher = Callable[[float], object] | None


class Job:
    column_share = 1.0  # of the columns that `tol` counts, those that the kernels see

    def __init__(
        self, rows: Rows, options: Options, largest_k: int, space: Space | None = None, *, fits: int = 1
    ) -> None:
        """`fits` is how many there will be, since many tiny ones are worth threads."""
        self.rows, self.options = rows, options
        self.threads = threads_for(rows, largest_k, options.n_threads, 3 * fits * options.restarts)
        self.space = space or (COSINE if options.cosine else EUCLIDEAN)
        if options.scale and space is None:
            self.space = Space(options.cosine, *column_scaling(rows, self.threads))
        self.points = _kernels.kmeans.prepare(self.space.rows(rows), largest_k, self.threads)

    def open_start(self) -> Rows:
        return open_init(self.options, self.rows)

    def given_start(self, k: int) -> Rows | None:
        if isinstance(self.options.init, str):
            return None
        start = self.open_start()
        if start.n != k:
            raise ValueError(f"init has {start.n} rows, but k is {k}")
        return self.space.starts(start, self.rows.sparse)

    def effort(self, k: int, warm: bool = False) -> Effort:
        return effort_for(self.rows, k, warm)

    def sample(self, k: int, size: int) -> Any:
        if not size:
            return None
        return _kernels.kmeans.sample(self.points, k, size, self.options.cosine, self.options.seed)

    def optimum(self, k: int, largest_k: int) -> Rows | None:
        """The best centres, where they can be found exactly."""
        if self.rows.d > 1 or self.options.cosine or self.rows.n > MOST_ROWS:
            return None
        return best_centers(self.line, k, largest_k)

    @cached_property
    def line(self) -> "_kernels.kmeans.Line":
        return sorted_line(self.points.rows, self.threads)

    def fit(self, k: int, watcher: Watcher = None) -> KMeansResult:
        start = self.given_start(k)
        if not self.options.refine:
            return self.result(self.run_unrefined(k, start, watcher))
        if optimum := self.optimum(k, k):
            return self.result(self.run(k, optimum, None, -1, watcher))
        effort = self.effort(k)
        swaps, options = effort.swaps, self.options
        if effort.shared and options.any_restarts:
            swaps, options = swaps // 2, options._replace(restarts=2)
        return self.result(self.run(k, start, self.sample(k, effort.sample), swaps, watcher, options))

    def run_unrefined(self, k: int, start: Rows | None = None, watcher: Watcher = None) -> Fitted:
        greedy = start is None and self.options.init == STARTS[0]
        return self.run(k, start, self.sample(k, seeding_sample(self.rows, k) if greedy else 0), -1, watcher)

    def run(
        self,
        k: int,
        start: Rows | None,
        sample: Any,
        swaps: int,
        watcher: Watcher = None,
        options: Options | None = None,
    ) -> Fitted:
        """Seeding adds any centres that `start` lacks. They are refined on `sample` unless `swaps` is -1."""
        return self.run_each({k: swaps}, start, sample, options or self.options, watcher)[0]

    def run_each(
        self,
        swaps_by_k: dict[int, int],
        start: Rows | None,
        sample: Any,
        options: Options,
        watcher: Watcher = None,
    ) -> list[Fitted]:
        """Several runs from one start. Short ones go side by side."""
        seeded, single = isinstance(options.init, str), self.rows.single and not options.scale
        return _kernels.kmeans.fit(
            self.points, sample, swaps_by_k, start, STARTS.index(options.init) if seeded else 0,
            options.restarts, options.max_iter, options.tol, self.column_share, options.policy, single,
            options.cosine, seeded, options.seed, watcher,
        )  # fmt: skip

    def result(self, fitted: Fitted) -> KMeansResult:
        centers, labels, sizes, errors, inertia, history, converged, restarts, empty = fitted
        rows, space = self.rows, self.space
        if empty and POLICIES[self.options.policy] == "drop":
            kept = sizes > 0
            centers, sizes, errors = centers[kept], sizes[kept], errors[kept]
            labels = (np.cumsum(kept, dtype=np.int32) - 1)[labels]
        elif empty:
            report_empty_clusters.get()(len(centers), empty, converged)
        if space.scale is not None:
            # The trip to the user's units rounds the centres, and the labels must belong to them as returned.
            centers = space.to_user_units(centers, rows)
            if isinstance(self.options.init, str):
                centers = np.array(sorted(centers, key=cmp_to_key(_first_difference)))
            labels, sizes, errors = self.measure(centers)
            inertia = float(errors.sum())
            restarts[restarts.argmin()], history[-1] = inertia, inertia / rows.total_weight
        result = KMeansResult(
            centers, labels, sizes, inertia, errors, rows.total_weight, history, converged, restarts,
            "cosine" if space.cosine else "euclidean", space.mean, space.scale, rows.names,
        )  # fmt: skip
        return self.finished(result)

    def measure(self, centers: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any], NDArray[Any]]:
        """The labels, sizes and costs that belong to centres in the user's units."""
        mapped = self.space.centers(Rows(centers), self.rows.sparse)
        labels, errors = _kernels.kmeans.assign(self.space.rows(self.rows), mapped, self.threads, True)
        return labels, np.bincount(labels, minlength=len(centers)), errors

    def finished(self, result: KMeansResult) -> KMeansResult:
        """Other kinds of job add what their fits lack: lazy labels, or empty columns."""
        return result

    def witnesses(self, most: int) -> tuple[int, Witnesses]:
        return draw_witnesses(self.rows, self.space, most, self.options.seed)


def _first_difference(a: NDArray[Any], b: NDArray[Any]) -> int:
    # np.lexsort would take kilobytes for each column.
    column = (a != b).argmax()
    return int(a[column] > b[column]) - int(a[column] < b[column])
