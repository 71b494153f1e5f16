"""What is measured: the listed cases, generic cases for other data, and random shapes."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from scipy import sparse

from . import data

# (data, type, k or number of components[, rows])
LISTED = {
    "lloyd": [
        ("ex7data2", "float64", 3),
        ("pendigits", "float64", 10),
        ("letter", "float64", 100),
        ("china", "float32", 16),
        ("china", "float32", 256),
        ("geonames_cities", "float64", 100),
        ("kddcup99_10pct", "float64", 20),
        ("uniform", "float32", 64),
        ("sift_photos", "float32", 256),
        ("wordllama_tokens", "float32", 1024),
        ("fashion", "float32", 10),
        ("fashion", "float32", 1000),
        ("wordnet_glosses", "float32", 50),
    ],
    "predict": [
        ("pendigits", "float64", 10),
        ("china", "float32", 64),
        ("geonames_cities", "float64", 100),
        ("letter", "float64", 100),
        ("sift_photos", "float32", 256),
        ("wordllama_tokens", "float32", 1024),
        ("fashion", "float32", 10),
        ("fashion", "float32", 1000),
    ],
    "default": [
        ("iris", "float64", 3),
        ("pendigits", "float64", 10),
        ("sipu_a3", "float64", 50),
        ("letter", "float64", 26),
        ("china", "float32", 64),
        ("geonames_cities", "float64", 100),
        ("sift_photos", "float32", 256),
        ("wordllama_tokens", "float32", 256),
        ("fashion", "float32", 10),
    ],
    "sweep": [
        ("iris", "float64", 10),
        ("pendigits", "float64", 20),
        ("skin", "float64", 15),
        ("sift_photos", "float32", 30),
    ],
    "pca": [
        ("iris", "float64", 2),
        ("kddcup99_10pct", "float64", 10),
        ("uniform", "float32", 8),
        ("sift_photos", "float32", 32),
        ("wordllama_tokens", "float32", 64),
        ("fashion", "float32", 50),
        ("fashion", "uint8", 50),
        ("fashion", "float64", 100, 500),
        ("fashion", "float64", 50, 5000),
        ("associated_press", "float64", 50),
    ],
    "minibatch": [
        ("letter", "float64", 26),
        ("china", "float32", 64),
        ("uniform", "float32", 64),
        ("sift_photos", "float32", 256),
        ("fashion", "float32", 10),
        ("wordnet_glosses", "float32", 50),
    ],
    "cosine": [
        ("uniform", "float32", 64),
        ("sift_photos", "float32", 256),
        ("wordllama_tokens", "float32", 256),
        ("fashion", "float32", 10),
    ],
}

# The most `Case.work` that one random shape may cost, so that 30 take about two minutes. A default fit
# gets less, because its baseline of ten restarts is new with each shape.
SHAPE_WORK = {"default": 0.1}
USUAL_SHAPE_WORK = 0.3
SHAPE_ELEMENTS = 40_000_000
# Passes over the data that a peer typically makes in one call.
PASSES = {"lloyd": 25, "predict": 1, "default": 100, "minibatch": 10, "cosine": 25}


@dataclass(frozen=True)
class Case:
    """One job on one matrix. `source` is a file, a packaged set or a kind of generated data."""

    job: str
    source: str | Path
    dtype: str
    k: int
    n: int
    d: int
    order: str = "C"
    seed: int = 0
    most_seeds: int = 10

    @property
    def data_name(self) -> str:
        return self.source.stem if isinstance(self.source, Path) else self.source

    @property
    def name(self) -> str:
        order = "" if self.order == "C" else f" {self.order}"
        return f"{self.data_name} {self.n}x{self.d} {self.dtype}{order} k={self.k}"

    @property
    def work(self) -> float:
        """Roughly scikit-learn's seconds on two cores. Only ever used to size a run."""
        d = 100 if self.order == "sparse" else self.d
        if self.job == "pca":
            return 1.5e-11 * self.n * d * (min(self.n, d) + 20 * self.k + 500)
        passes = 25 * self.k if self.job == "sweep" else PASSES[self.job]
        return 1.5e-11 * passes * self.n * (d + 26) * (self.k + 20)

    def matrix(self) -> data.Matrix:
        if self.source in (*data.DENSE_KINDS, "words"):
            return data.generate(self.data_name, self.n, self.d, self.dtype, self.seed)
        return data.load(self.source)[: self.n].astype(self.dtype)


def _stored(job: str, source: str | Path, dtype: str, k: int, rows: int | None = None) -> Case:
    X = data.load(source)
    return Case(
        job, source, dtype, k, rows or X.shape[0], X.shape[1], "sparse" if sparse.issparse(X) else "C"
    )


def listed(job: str, files: dict[str, Path]) -> Iterator[Case]:
    """The cases that the targets are set on, as far as their data is at hand."""
    for name, dtype, k, *rows in LISTED[job]:
        if name == "uniform":
            yield Case(job, name, dtype, k, 200_000, 32)
        elif name in files or name in data.PACKAGED:
            yield _stored(job, files.get(name, name), dtype, k, *rows)


def extra(job: str, files: dict[str, Path]) -> Iterator[Case]:
    """Generic cases for a few built-in sets, and for each file that has no listed case."""
    known = {case[0] for cases in LISTED.values() for case in cases}
    bases = [
        _stored(job, "digits", "float64", 0),
        Case(job, "blobs", "float64", 0, 20_000, 8),
        Case(job, "low-rank", "float32", 0, 10_000, 128),
        Case(job, "words", "float32", 0, 10_000, 5_000, "sparse"),
    ]
    for path in (path for name, path in files.items() if name not in known):
        narrow = data.load(path).dtype in (np.float16, np.float32)
        bases.append(_stored(job, path, "float32" if narrow else "float64", 0))
    for base in bases:
        if job == "pca":
            yield replace(base, k=int(np.clip(min(base.n, base.d) // 4, 1, 32)))
        else:
            yield replace(base, k=int(np.clip(np.sqrt(base.n) / 4, 2, 10 if job == "sweep" else 256)))


def shapes(job: str, seed: int, count: int) -> Iterator[Case]:
    """Log-uniform shapes, with random types, orders and kinds of data."""
    rng = np.random.default_rng([seed, *job.encode()])
    least = {"n": 100, "d": 1, "k": 2}
    most = {"n": 1_000_000, "d": 1536, "k": 4096}
    for _ in range(count):
        case = Case(
            job,
            source=str(rng.choice(data.DENSE_KINDS)),
            dtype=str(rng.choice(["float32", "float64", "uint8", "int32"], p=[0.4, 0.4, 0.1, 0.1])),
            order=str(rng.choice(["C", "F", "strided"], p=[0.6, 0.25, 0.15])),
            seed=seed,
            most_seeds=3,
            **{axis: round(least[axis] * (most[axis] / least[axis]) ** rng.random()) for axis in least},
        )
        # Axes give way one at a time, in random order, so that the extremes of each still occur.
        for axis in rng.permutation(list(least)).tolist():
            while not affordable(_feasible(case)) and getattr(case, axis) > least[axis]:
                case = replace(case, **{axis: max(least[axis], int(getattr(case, axis) * 0.8))})
        yield _feasible(case)


def affordable(case: Case) -> bool:
    return case.work <= SHAPE_WORK.get(case.job, USUAL_SHAPE_WORK) and case.n * case.d <= SHAPE_ELEMENTS


def _feasible(case: Case) -> Case:
    most = min(case.n // 2, case.d) if case.job == "pca" else case.n // 4
    if case.dtype == "uint8" and case.job != "pca":
        most = min(most, 8**case.d)  # Few columns of bytes make few distinct rows.
    return replace(case, k=min(case.k, most))
