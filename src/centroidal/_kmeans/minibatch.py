"""Mini-batch k-means (Sculley, "Web-scale k-means clustering", 2010): centres learnt from samples."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np

from .. import _input, _kernels
from .._kernels.errors import UnusableValue
from .._kernels.fitted import Fitted
from .._kernels.rows import Rows
from .._scaling import column_scaling
from .batches import batches
from .job import Job, Watcher
from .options import Options
from .result import KMeansResult
from .running import Record, RunningMeans
from .space import Space

# The start is a rough fit to a sample, with this many swaps and Lloyd steps.
START_SWAPS = 3
START_STEPS = 10
# Early rows were labelled by poor centres, so the rows of step t weigh in proportion to t to this power.
RECENCY = 3
# Old and new centres are compared after this many rows a centre at the soonest,
ROWS_BETWEEN_TRIALS = 100
# and the new must be better by this share of the cost, and by more as passes over the rows add up.
LEAST_GAIN = 2e-4
LEAST_GAIN_A_PASS = 1.5e-3
# With heavy tails a few rows decide each comparison. So a whole pass, with this many rows a centre, will do.
AMPLE_ROWS = 2000
# Sparse rows are thin if fewer than one value in this many is stored. Others are treated as dense.
THIN = 12
# A step rewrites every centre. A thin batch grows until it has this many entries for each of their values.
ENTRIES_A_VALUE = 0.5
# Lloyd steps skip settled rows, so one on all the rows costs about as much as one on this part of them.
SPARSE_BATCHES = 4

NO_GAIN = "lack of improvement in inertia"
NO_MOVEMENT = "small centers change"
ALL_SEEN = "every row has been seen"


class Schedule(NamedTuple):
    batch_size: int
    init_size: int
    patience: int | None  # the fewest steps that the centres get in which to improve
    reassignment_ratio: float
    labelled: bool  # whether every row gets its label at the end


class Course(NamedTuple):
    """How a run went."""

    history: list[float]  # the distortion of a batch, now and then
    steps: int
    batch_size: int
    ending: str  # why it stopped early, or ""


class MiniBatchJob:
    def __init__(
        self, rows: Rows, k: int, options: Options, schedule: Schedule, space: Space | None = None
    ) -> None:
        self.rows, self.k, self.options, self.schedule = rows, k, options, schedule
        self.threads = _input.thread_count(options.n_threads, rows.n * rows.d * k)
        self.thin = rows.sparse and THIN * rows.source.nnz < rows.n * rows.d
        self.random = np.random.default_rng(options.seed)
        scaling = column_scaling(rows, self.threads) if options.scale and space is None else (None, None)
        self.space = space or Space(options.cosine, *scaling)

    @contextmanager
    def _true_row_numbers(self) -> Iterator[None]:
        """An error from a batch would give the row's place in that batch."""
        try:
            yield
        except UnusableValue:
            _kernels.kmeans.check_values(self.rows)
            raise

    def resume(self, centers: Rows, record: Record) -> RunningMeans:
        """From centres in the user's units."""
        start = _kernels.kmeans.loaded(self.space.starts(centers, self.rows.sparse), self.threads)
        return RunningMeans(start, record, self.space.cosine, self.threads)

    def start(self, given: list[Rows]) -> RunningMeans:
        """The best of the given starts on a sample of the rows, or else a rough fit to that sample."""
        if len(given) == 1:
            return self.resume(given[0], Record.blank(self.k))
        sample = next(batches(self.rows, self.schedule.init_size, self.random))
        with self._true_row_numbers():
            if given:
                starts = (self.resume(centers, Record.blank(self.k)) for centers in given)
                return min(starts, key=lambda start: start.label(self.space.rows(sample))[1].sum())
            # On a thin sample, steps and swaps would spend their time rewriting centres.
            rough = self.options._replace(max_iter=1 if self.thin else START_STEPS, tol=0.01)
            job = Job(sample, rough, self.k, self.space)
            swaps = START_SWAPS if self.options.refine and not self.thin else -1
            return self._adopt(job.run(self.k, None, None, swaps), sample)

    def _adopt(self, fitted: Fitted, rows: Rows) -> RunningMeans:
        record = Record.after(np.bincount(fitted.labels, rows.weight_array, self.k), rows.total_weight)
        return RunningMeans(fitted.centers.astype(np.float64), record, self.space.cosine, self.threads)

    def descend(self, means: RunningMeans, watcher: Watcher) -> tuple[RunningMeans, Course]:
        rows, size = self.rows, self.schedule.batch_size
        if self.thin:
            size = max(size, int(ENTRIES_A_VALUE * self.k * rows.d / (rows.source.nnz / rows.n + 1)))
        if size * (SPARSE_BATCHES if self.thin else 1) >= rows.n:
            return self._on_all_rows(means, watcher)
        with self._true_row_numbers():
            course = self._in_batches(means, size, watcher)
        # Batches count rows. Later calls count weight.
        for weights in (means.record.won, means.record.offered):
            weights *= self.rows.total_weight / self.rows.n
        if self.schedule.labelled:
            # Every row is to be read anyway, and one Lloyd step removes the noise of the sampling.
            batch = self.space.rows(rows)
            means.absorb(batch, means.label(batch, False)[0], 0.0)
        return means, course

    def _on_all_rows(self, means: RunningMeans, watcher: Watcher) -> tuple[RunningMeans, Course]:
        """With every row in the batch, a step is a Lloyd step."""
        patience, most, history, ending = self.schedule.patience, self.options.max_iter, list[float](), ""
        job = Job(self.rows, self.options, self.k, self.space)
        means.record = Record.blank(self.k)
        history += self.step(means).history  # Lloyd would move only centres that have no rows at all
        while len(history) < most and not ending:
            steps = min(most - len(history), most if patience is None else max(2, patience))
            options = self.options._replace(init=None, restarts=1, max_iter=steps)
            fitted = job.run(self.k, means.centers(), None, -1, watcher, options)
            means = self._adopt(fitted, self.rows)
            history += fitted.history.tolist()
            stalled = len(history) > 1 and history[-2] <= history[-1] * (1 + LEAST_GAIN_A_PASS)
            ending = NO_MOVEMENT if fitted.converged else NO_GAIN if stalled and patience is not None else ""
        return means, Course(history, len(history), self.rows.n, ending)

    def _column_variance(self) -> float:
        sample = self.space.rows(next(batches(self.rows, self.schedule.init_size, self.random)))
        mean = RunningMeans(np.zeros((1, sample.d)), Record.blank(1), False, self.threads)
        mean.absorb(sample, np.zeros(sample.n, np.int32))
        return float(mean.label(sample)[1][0]) / (sample.total_weight * sample.d)

    def _in_batches(self, means: RunningMeans, size: int, watcher: Watcher) -> Course:
        tol, patience, n = self.options.tol, self.schedule.patience, self.rows.n
        least_movement = tol * self._column_variance() if tol else 0.0
        ample = math.inf if patience is None else math.ceil(max(n, AMPLE_ROWS * self.k) / size)
        steps = int(min(self.options.max_iter * n // size, ample))
        period = math.ceil((10 if patience is None else max(1, patience)) * self.schedule.batch_size / size)
        earlier, next_trial, history, ending, step = None, 0.0, [], "", 0
        for step, drawn in zip(range(1, steps + 1), batches(self.rows, size, self.random), strict=False):
            batch, checking = self.space.rows(drawn), (step - 1) % period == 0
            labels, costs = means.label(batch, checking)
            if checking:
                history.append(float(costs.sum()) / size)
                if watcher:
                    watcher(history[-1])
            if checking and patience is not None and step >= next_trial:
                # Batches differ by more than many steps gain, so old and new centres meet the same batch.
                if earlier is not None:
                    before = _kernels.kmeans.assign(batch, earlier, self.threads, True)[1].sum()
                    needed = LEAST_GAIN + LEAST_GAIN_A_PASS * (step * size / n) ** 2
                    ending = NO_GAIN if before <= costs.sum() * (1 + needed) else ""
                earlier = means.centers(copy=True)
                next_trial = step + max(step - 1, ROWS_BETWEEN_TRIALS * self.k / size)
            previous = means.means.copy() if tol else None
            means.absorb(batch, labels, step / (step + RECENCY))
            boost = (1 + RECENCY) * step / (step + RECENCY)
            # `tol` is meant for a plain running mean, whose steps are this much shorter.
            if previous is not None and np.square((means.means - previous) / boost).sum() <= least_movement:
                ending = NO_MOVEMENT
            if ending:
                break
            if checking and step + period <= steps:
                means.reassign(batch, labels, costs, self.schedule.reassignment_ratio, self.random)
        return Course(history, step, size, ending or (ALL_SEEN if step == ample else ""))

    def step(self, means: RunningMeans) -> Course:
        """One step on all the rows, which weigh as much as those before them."""
        batch = self.space.rows(self.rows)
        labels, costs = means.label(batch)
        means.absorb(batch, labels)
        means.reassign(batch, labels, costs, self.schedule.reassignment_ratio, self.random)
        return Course([float(costs.sum()) / batch.total_weight], 1, batch.n, "")

    def result(self, means: RunningMeans, course: Course, dtype: Any) -> KMeansResult:
        rows, space, k = self.rows, self.space, self.k
        centers = means.finish()
        centers = np.asarray(centers if space.scale is None else space.to_user_units(centers, rows), dtype)
        if self.schedule.labelled:
            mapped = space.centers(Rows(centers), rows.sparse)
            labels, costs = _kernels.kmeans.assign(space.rows(rows), mapped, self.threads, True)
            inertia = float(costs.sum())
        else:
            if course.batch_size < rows.n:
                _kernels.kmeans.check_values(self.rows)
            labels, costs = np.empty(0, np.int32), np.full(k, math.nan)
            inertia = course.history[-1] * rows.total_weight
        return KMeansResult(
            centers, labels, np.bincount(labels, minlength=k), inertia, costs, rows.total_weight,
            np.array(course.history), bool(course.ending), np.array([inertia]),
            "cosine" if space.cosine else "euclidean", space.mean, space.scale, rows.names,
        )  # fmt: skip
