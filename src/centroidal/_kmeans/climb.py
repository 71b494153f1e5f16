"""Fits for rising k, each starting from an earlier one."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from .._kernels.fitted import Fitted
from .._kernels.rows import Rows
from .job import Job
from .options import Options

# A rough fit has a third of the swaps, and these many steps on all the rows.
ROUGH_STEPS = 2
# A start serves as a warm one if it lacks at most these many centres.
WARM_GAP = 2
# Among so few centres one misplaced matters most. In the first half of a sweep, more swaps cost little.
FEW_CENTERS = 16


class Climb:
    def __init__(self, job: Job) -> None:
        self.job = job
        self.start: Rows | None = None
        self.inertia = np.inf
        self.sample: Any = None
        self.sampled_for = 0

    def through(self, ks: list[int], last_wanted: int) -> Iterator[Fitted]:
        """Values beyond `last_wanted` only show the slope of the curve, so their fits are rough."""
        options = self.job.options
        yield from self._stage([k for k in ks if k <= last_wanted], options, False)
        rough = options._replace(max_iter=min(options.max_iter, ROUGH_STEPS)) if options.refine else options
        yield from self._stage([k for k in ks if k > last_wanted], rough, True)

    def _stage(self, ks: list[int], options: Options, rough: bool) -> Iterator[Fitted]:
        done = 0
        while done < len(ks):
            for fitted in self._next(ks[done : done + 2], ks[-1], options, rough):
                if fitted.inertia > self.inertia:
                    # Adding centres to the last fit and running Lloyd on all rows cannot raise the cost.
                    fitted = self.job.run(ks[done], self.start, None, -1, options=options)
                self.start, self.inertia = Rows(fitted.centers[fitted.sizes > 0]), fitted.inertia
                done += 1
                yield fitted

    def _next(self, pair: list[int], largest_k: int, options: Options, rough: bool) -> list[Fitted]:
        """The fit for the first k, and for the second too if they can run side by side."""
        job, k = self.job, pair[0]
        if not options.refine or k == 1:
            return [job.run_unrefined(k)]
        if not rough and (optimum := job.optimum(k, largest_k)):
            return [job.run(k, optimum, None, -1)]
        ks = pair if job.effort(pair[-1]).short else [k]
        # Neighbouring values share a sample.
        if ks[-1] > (2 if rough else 1) * self.sampled_for:
            self.sampled_for = min(max(8, 1 << (ks[-1] - 1).bit_length()), job.rows.n)
            self.sample = job.sample(self.sampled_for, job.effort(self.sampled_for, warm=True).sample)
        placed = 0 if self.start is None else self.start.n
        swaps = {k: job.effort(k, warm=k - placed <= WARM_GAP).swaps // (3 if rough else 1) for k in ks}
        if self.sample is not None and not rough and k <= min(FEW_CENTERS, largest_k // 2):
            swaps = {k: 2 * count for k, count in swaps.items()}
        return job.run_each(swaps, self.start, self.sample, options)
