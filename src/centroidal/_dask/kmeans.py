"""k-means on chunks: starts are found on a sample, and the one Lloyd driver then runs over all the rows."""

import functools
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import _input, _kernels
from .._kernels.fitted import Fitted
from .._kernels.rows import Rows
from .._kmeans.effort import Effort, effort_for
from .._kmeans.job import Job, Watcher
from .._kmeans.options import POLICIES, Options, check_k
from .._kmeans.result import KMeansResult
from .._kmeans.space import COSINE, EUCLIDEAN, Space
from .._kmeans.steps import open_labels
from .._kmeans.sweep import Witnesses
from .._scaling import Array
from .blocks import Blocks
from .chunks import Chunk, Chunks, add_parts, open_chunks
from .lazy import map_rows
from .pca import ChunkedSource
from .sampling import draw, sample_size

Offer = tuple[float, int, Array]  # the key (higher is better), the row's number and its values


def _labels(chunk: Chunk, k: int) -> NDArray[np.int32] | None:
    return None if chunk.labels is None else open_labels(chunk.labels, k)


def _totals(chunk: Chunk, space: Space, centers: Array) -> tuple[Any, ...]:
    rows, labels = space.rows(chunk.rows), _labels(chunk, len(centers))
    return _kernels.kmeans.chunk_totals(rows, chunk.place.first, centers, labels, chunk.threads)


def _offers(
    chunk: Chunk, space: Space, assigned: Array, centers: Array, wanted: int, policy: int, random: int
) -> list[Offer]:
    rows, labels = space.rows(chunk.rows), _labels(chunk, len(centers))
    offers = _kernels.kmeans.chunk_offers(
        rows, assigned, labels, centers, wanted, policy, space.cosine, random, chunk.threads
    )
    return [(key, chunk.place.first + row, values) for key, row, values in offers]


def _best_offers(wanted: int, a: list[Offer], b: list[Offer]) -> list[Offer]:
    """As within a chunk, ties go to the earliest row and repeats count once."""
    distinct: dict[bytes, Offer] = {}
    for offer in sorted(a + b, key=lambda offer: (-offer[0], offer[1])):
        distinct.setdefault((offer[2] + 0.0).tobytes(), offer)  # adding 0 turns -0 into 0
    return list(distinct.values())[:wanted]


def _measure(chunk: Chunk, space: Space, centers: NDArray[Any]) -> tuple[Any, ...]:
    mapped = space.centers(_input.open_rows(centers, what="centers"), chunk.rows.sparse)
    labels, errors = _kernels.kmeans.assign(space.rows(chunk.rows), mapped, chunk.threads, True)
    return np.bincount(labels, minlength=len(centers)), errors


@dataclass
class _Passes:
    """What the driver asks of the chunks."""

    chunks: Chunks
    space: Space
    policy: int
    labels: Blocks | None = None

    def totals(self, centers: Array) -> Any:
        return self.chunks.reduce(
            _totals, self.space, centers, merge=add_parts, labels=self.labels, values=centers.size
        )

    def offers(self, assigned: Array, centers: Array, wanted: int, random: int) -> Array:
        arguments = self.space, assigned, centers, wanted, self.policy, random
        merge = functools.partial(_best_offers, wanted)
        offers = self.chunks.reduce(_offers, *arguments, merge=merge, labels=self.labels)
        return np.array([values for _, _, values in offers]).reshape(-1, self.chunks.d)

    def driver(self, k: int) -> "_kernels.kmeans.Remote":
        chunks, space = self.chunks, self.space
        single = chunks.single and space.scale is None
        return _kernels.kmeans.Remote(
            self, k, chunks.d, chunks.total_weight, self.policy, single, space.cosine
        )


class ChunkedJob(Job):
    """A `Job` whose rows are `Chunks`."""

    rows: Any

    def __init__(self, rows: Chunks, options: Options, largest_k: int, *, fits: int = 1) -> None:
        self.rows, self.options, self.largest_k = rows, options, largest_k
        self.space = COSINE if options.cosine else EUCLIDEAN
        if options.scale:
            moments = ChunkedSource(rows).survey()[0]
            self.space = Space(options.cosine, moments.mean, moments.scale)

    def _seed(self, stream: int) -> int:
        return int(np.random.SeedSequence([self.options.seed, stream]).generate_state(1, np.uint64)[0])

    def _local(self, sample: Rows) -> Job:
        options = self.options._replace(restarts=1, policy=POLICIES.index("farthest"))
        return Job(sample, options, self.largest_k, self.space)

    @functools.cached_property
    def stand_in(self) -> Job:
        """A job on the sample. Drawing it takes three passes, or one if it is all the rows."""
        k, size = self.largest_k, sample_size(self.largest_k, self.rows.d)
        rough = None
        if self.rows.n > size:
            even = self._local(draw(self.rows, size // 8, k, self._seed(0)))
            seeding_only = even.options._replace(init="k-means++", max_iter=0)
            rough = even.run(k, None, None, -1, options=seeding_only).centers
        return self._local(draw(self.rows, size, k, self._seed(1), self.space, rough))

    def effort(self, k: int, warm: bool = False) -> Effort:
        return effort_for(self.stand_in.rows, k, warm, self.rows.n)

    def sample(self, k: int, size: int) -> Any:
        return self.stand_in.sample(k, size) if size else None

    def optimum(self, k: int, largest_k: int) -> Rows | None:
        return self.stand_in.optimum(k, largest_k)

    def _start(self, k: int, given: Rows | None, sample: Any, swaps: int, restart: int) -> Rows:
        if given is not None and given.n == k and swaps < 0:
            return given
        # Refined starts also converge on the sample, where steps are cheap. The others stay plain seeds.
        local, steps = self.stand_in, 0 if swaps < 0 else self.options.max_iter
        options = local.options._replace(seed=self._seed(2 + restart), max_iter=steps)
        return Rows(local.run(k, given, sample, swaps, options=options).centers)

    def run_each(
        self,
        swaps_by_k: dict[int, int],
        start: Rows | None,
        sample: Any,
        options: Options,
        watcher: Watcher = None,
    ) -> list[Fitted]:
        return [self._best_run(k, start, sample, swaps, options, watcher) for k, swaps in swaps_by_k.items()]

    def _best_run(
        self, k: int, start: Rows | None, sample: Any, swaps: int, options: Options, watcher: Watcher
    ) -> Fitted:
        fits = []
        passes, ordered = _Passes(self.rows, self.space, options.policy), isinstance(options.init, str)
        for restart in range(options.restarts):
            centers = self._start(k, start, sample, swaps, restart)
            fits.append(
                passes.driver(k).descend(
                    centers, options.max_iter, options.tol, ordered, options.seed, restart, watcher
                )
            )
        costs = np.array([fit.inertia for fit in fits])
        return fits[costs.argmin()]._replace(restarts=costs)

    def measure(self, centers: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any], NDArray[Any]]:
        sizes, errors = self.rows.reduce(_measure, self.space, centers, merge=add_parts)
        return np.empty(0, np.int32), sizes, errors

    def finished(self, result: KMeansResult) -> KMeansResult:
        return replace(result, labels=map_rows(result.predict, self.rows.blocks, self.options.n_threads))

    def witnesses(self, most: int) -> tuple[int, Witnesses]:
        rows = draw(self.rows, most, 1, self.options.seed)
        thinned = _kernels.kmeans.chunk_sample(rows, rows, None, most, self.options.seed, 1)
        assert thinned is not None
        assert thinned.weight_array is not None
        return self.rows.counted, Witnesses(thinned.source, thinned.weight_array, self.space)


def inertia_of(model: KMeansResult, X: Any, sample_weight: Any, n_threads: int | None) -> float:
    chunks = open_chunks(X, sample_weight, n_threads, (model.centers.shape[1], model.feature_names))
    space = Space(model.metric == "cosine", model.mean, model.scale)
    return float(chunks.reduce(_measure, space, model.centers, merge=add_parts)[1].sum())


def means(
    X: Any, labels: Any, k: int, sample_weight: Any, policy: int, seed: int, n_threads: int | None
) -> tuple[NDArray[Any], list[bool]]:
    """The centres that `update` returns, and whether each found a place."""
    chunks = open_chunks(X, sample_weight, n_threads)
    k = check_k(k, chunks.n)
    column = chunks.column(labels if _input.is_lazy(labels) else open_labels(labels, k), "labels", "entry")
    return _Passes(chunks, EUCLIDEAN, policy, column).driver(k).means(seed)
