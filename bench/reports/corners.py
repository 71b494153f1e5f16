"""Corners

Public calls and options beside the nearest peer call (scikit-learn's class of the same name, unless another
is shown), in milliseconds. The small input is 500x8 with k=4, the large one 50,000x48 with k=24; both are
float64. `steps` is `dict(init=C, max_iter=10, tol=0)`. At either size, `codes` are 1,024x256 float32 centres,
and `hashed` is float32 word counts in 2**18 columns, with 20 centres.
"""

import subprocess
import sys
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from scipy import sparse

from .. import data, truth
from ..contenders import OURS, as_float32
from ..timing import Workers, best_time

# There are hundreds of calls, so each is repeated for less time than a job is.
LEAST_SECONDS = 0.03
SIZES = {"small": (500, 8, 4), "large": (50_000, 48, 24)}
INPUTS = ("X", "X32", "fortran", "strided", "integers", "frame", "csr", "csc")

# Written alike for us and for scikit-learn.
ESTIMATOR_CALLS = [
    *(f"KMeans(k, **steps).fit({X})" for X in INPUTS),
    "KMeans(k, **steps).fit(rows)",
    "KMeans(k, **steps).fit(X, sample_weight=w)",
    "KMeans(k, **steps).fit_predict(X)",
    "KMeans(k, **steps).fit_transform(X)",
    "KMeans(k, random_state=0).fit(X)",
    "KMeans(k, random_state=0).fit(X, sample_weight=w)",
    "KMeans(k, random_state=0).fit(csr)",
    "KMeans(k, init='random', n_init=3, random_state=0).fit(X)",
    *(f"km.predict({X})" for X in INPUTS if X != "X32"),
    "km.predict(unsorted_csr)",
    "text.predict(hashed)",
    "text.predict(hashed[:100])",
    "text.transform(hashed[:1])",
    "text.partial_fit(hashed[:100])",
    "km.transform(X)",
    "km.transform(csr)",
    "km.score(X)",
    "MiniBatchKMeans(k, random_state=0).fit(X)",
    "MiniBatchKMeans(k, random_state=0).partial_fit(X)",
    *(f"PCA(4).fit({X})" for X in INPUTS),
    "PCA().fit(X)",
    "PCA(0.9).fit(X)",
    "PCA('mle').fit(X)",
    "PCA(4, whiten=True).fit_transform(X)",
    *(f"pc.transform({X})" for X in ("X", "X[:1]", "frame", "csr")),
    "pc.inverse_transform(Z)",
    "pc.score_samples(X)",
    "pc.get_covariance()",
]
# (our call, peer, its call)
CORNERS = [
    *((call, "sklearn", call) for call in ESTIMATOR_CALLS),
    ("km.predict(X[:1])", "faiss", "index.search(X32[:1], 1)"),
    ("fit.predict(X[:1])", "faiss", "index.search(X32[:1], 1)"),
    *((f"cd.assign(codes[:{n}], codes)", "faiss", f"faiss.knn(codes[:{n}], codes, 1)") for n in (1, 8, 64)),
    ("cd.assign(X, C)", "sklearn", "vq(X, C)"),
    ("cd.assign(X32, C32)", "faiss", "faiss.knn(X32, C32, 1)"),
    ("cd.update(X, labels, k)", "sklearn", "frame.groupby(labels).mean()"),
    *(
        (f"cd.kmeans({arguments})", "sklearn", theirs)
        for arguments, theirs in {
            "X, k, **steps": "KMeans(k, **steps).fit(X)",
            "frame, k, **steps": "KMeans(k, **steps).fit(frame)",
            "X, k, empty='random', **steps": "KMeans(k, **steps).fit(X)",
            "X, k, empty='drop', **steps": "KMeans(k, **steps).fit(X)",
            "X, k, metric='cosine', **steps": "KMeans(k, **steps).fit(normalize(X))",
            "csr, k, metric='cosine', **steps": "KMeans(k, **steps).fit(normalize(csr))",
            "X, k, scale=True, random_state=0": "KMeans(k, random_state=0).fit(scale(X))",
            "X, k, refine=False, random_state=0": "KMeans(k, random_state=0).fit(X)",
            "X[:, :1], k, random_state=0": "KMeans(k, random_state=0).fit(X[:, :1])",
        }.items()
    ),
    (
        "cd.elbow(X, range(1, 6), random_state=0)",
        "sklearn",
        "[KMeans(j, random_state=0).fit(X) for j in range(1, 6)]",
    ),
    ("fit.predict(X)", "sklearn", "km.predict(X)"),
    ("fit.transform(X)", "sklearn", "km.transform(X)"),
    ("fit.inverse_transform(labels)", "sklearn", "km.cluster_centers_[labels]"),
    ("fit.save(path); cd.load(path)", "sklearn", "joblib.dump(km, path); joblib.load(path)"),
    ("cd.pca(X, 4)", "sklearn", "PCA(4).fit(X)"),
    ("cd.pca(X, 4, scale=True)", "sklearn", "PCA(4).fit(scale(X))"),
    ("cd.pca(X, 4, sample_weight=w)", "sklearn", "np.linalg.eigh(np.cov(X.T, aweights=w))"),
    ("cd.pca(X, 4, solver='svd')", "sklearn", "PCA(4, svd_solver='full').fit(X)"),
    ("PCA(4).partial_fit(X)", "sklearn", "IncrementalPCA(4).partial_fit(X)"),
    ("model.transform(X)", "sklearn", "pc.transform(X)"),
    ("model.inverse_transform(Z)", "sklearn", "pc.inverse_transform(Z)"),
    ("model.reconstruction_error(X)", "sklearn", "((X - pc.inverse_transform(pc.transform(X))) ** 2).sum(1)"),
]
IMPORTS = ("import centroidal", "from centroidal import KMeans, PCA")
PEER_IMPORT = "import sklearn.cluster, sklearn.decomposition"
SETUP = {
    OURS: """
import centroidal as cd
from centroidal import PCA, KMeans, MiniBatchKMeans
km, pc = KMeans(k, **steps).fit(X), PCA(4).fit(X)
text = MiniBatchKMeans(20, random_state=0).partial_fit(hashed[:500])
fit, model = cd.kmeans(X, k, **steps), cd.pca(X, 4)
""",
    "sklearn": """
import joblib
from scipy.cluster.vq import vq
from sklearn.cluster import KMeans, MiniBatchKMeans
from sklearn.decomposition import PCA, IncrementalPCA
from sklearn.preprocessing import normalize, scale
km, pc = KMeans(k, **steps).fit(X), PCA(4).fit(X)
text = MiniBatchKMeans(20, random_state=0).partial_fit(hashed[:500])
""",
    "faiss": """
import faiss
index = faiss.IndexFlatL2(X.shape[1])
index.add(C32)
""",
}


@lru_cache(1)
def _names(contender: str, size: str) -> dict[str, Any]:
    """What the calls above refer to."""
    import pandas as pd

    n, d, k = SIZES[size]
    X = data.generate("low-rank", n, d, "float64")
    C, csr = data.distinct_rows(X, k), sparse.csr_matrix(X * (np.abs(X) > np.quantile(np.abs(X), 0.8)))
    names = {
        "np": np,
        "k": k,
        "X": X,
        "X32": as_float32(X),
        "fortran": data.arrange(X, "F"),
        "strided": data.arrange(X, "strided"),
        "integers": np.rint(4 * X).astype(np.int32),
        "rows": X.tolist(),
        "frame": pd.DataFrame(X).add_prefix("column "),
        "csr": csr,
        "csc": csr.tocsc(),
        "unsorted_csr": sparse.csr_matrix((csr.data, d - 1 - csr.indices, csr.indptr), csr.shape),
        "hashed": data.generate("words", n, 2**18, "float32"),
        "codes": data.generate("low-rank", 1024, 256, "float32"),
        "w": np.random.default_rng(0).uniform(0.5, 2, n),
        "C": C,
        "C32": as_float32(C),
        "labels": truth.nearest(X, C),
        "Z": X[:, :4].copy(),
        "steps": {"init": C, "max_iter": 10, "tol": 0},
    }
    exec(SETUP[contender], names)
    return names


def _milliseconds(contender: str, size: str, statement: str) -> float | str:
    code = compile(statement, "<corner>", "exec")
    try:
        with TemporaryDirectory() as folder:
            names = _names(contender, size) | {"path": Path(folder) / "model.npz"}
            return 1e3 * best_time(lambda _: exec(code, names), LEAST_SECONDS)
    except Exception as error:
        return f"failed: {' '.join(repr(error).split())[:100]}"


def _import_milliseconds(statement: str) -> float:
    return 1e3 * best_time(lambda _: subprocess.run([sys.executable, "-c", statement], check=True))


def _row(call: str, size: str, ours: float | str, peer_call: str, theirs: float | str) -> dict[str, Any]:
    row = {"call": f"`{call}`", "input": size, OURS: ours, "peer": theirs, "ratio": ""}
    if isinstance(ours, float) and isinstance(theirs, float):
        row["ratio"] = f"{theirs / ours:.2f}x" if theirs >= ours else f"**{theirs / ours:.2f}x**"
    return row | {"peer's call": f"`{peer_call}`" if peer_call != call else ""}


def rows(workers: Workers, chosen: list[str], quick: bool) -> Iterator[dict[str, Any]]:
    for size in ["small"] if quick else SIZES:
        for call, peer, peer_call in CORNERS:
            ours = workers.run(OURS, _milliseconds, OURS, size, call)
            theirs = workers.run(peer, _milliseconds, peer, size, peer_call) if peer in chosen else ""
            yield _row(call, size, ours, peer_call, theirs)
    theirs = _import_milliseconds(PEER_IMPORT)
    for call in IMPORTS:
        yield _row(call, "a new process", _import_milliseconds(call), PEER_IMPORT, theirs)
