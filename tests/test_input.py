"""Data as people hold it gives the result of a clean array, and bad input names its cause."""

import decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse as sp
from numpy.random import default_rng
from numpy.testing import assert_allclose, assert_array_equal

import centroidal as cd

CLEAN = default_rng(0).integers(0, 100, (300, 6)).astype(float)
NAMES = ["age", "Income (k$) <b>", "c", "d", "e", "f"]


def unaligned(X):
    records = np.zeros(len(X), [("tag", "u1"), ("values", "f8", X.shape[1])])
    records["values"] = X
    return records["values"]


def with_repeats(X):
    halves = sp.csr_array(X[:, ::-1] / 2)
    columns = X.shape[1] - 1 - halves.indices
    return sp.csr_array((np.repeat(halves.data, 2), np.repeat(columns, 2), 2 * halves.indptr), X.shape)


FORMS = {
    "lists": lambda X: X.tolist(),
    "objects": lambda X: X.astype(object),
    "decimals": lambda X: [[decimal.Decimal(value) for value in row] for row in X],
    "big-endian": lambda X: X.astype(">i4"),
    "unaligned": unaligned,
    "unmasked": lambda X: np.ma.array(X, mask=False),
    "read-only": lambda X: np.broadcast_to(X, X.shape),
    "pandas": lambda X: pd.DataFrame(X, columns=NAMES, index=np.arange(300)[::-1]),
    "mixed pandas": lambda X: pd.DataFrame(X).astype({0: "u1", 1: "f4", 2: "Int64", 3: "Float32", 4: object}),
    "sparse pandas": lambda X: pd.DataFrame(X).astype(pd.SparseDtype(float, 0)),
    "polars": lambda X: pl.DataFrame(X, NAMES).cast({"age": pl.UInt8, "c": pl.Decimal(9, 2)}),
    "chunked polars": lambda X: pl.concat(
        [pl.DataFrame(X[:99], NAMES), pl.DataFrame(X[99:], NAMES)], rechunk=False
    ),
    "unsorted sparse with repeats": with_repeats,
    **{
        form: lambda X, form=form: sp.csr_matrix(X).asformat(form)
        for form in ("csc", "coo", "lil", "dok", "bsr")
    },
}


@pytest.mark.parametrize("form", FORMS)
def test_every_container_gives_the_clean_result(form):
    X, clean = FORMS[form](CLEAN), cd.kmeans(CLEAN, 12, random_state=0)
    fit = cd.kmeans(X, 12, random_state=0)
    assert_array_equal(fit.centers, clean.centers)
    assert_array_equal(fit.predict(X), clean.labels)
    assert_allclose(cd.pca(X).explained_variance, cd.pca(CLEAN).explained_variance)


def test_input_is_left_alone():
    X, start, weights = with_repeats(CLEAN), CLEAN[:3].copy(), np.ones(300)
    before = X.indices.copy()
    cd.kmeans(X, 3, init=start, sample_weight=weights, scale=True)
    assert_array_equal(X.indices, before)
    assert_array_equal(start, CLEAN[:3])
    assert (weights == 1).all()


@pytest.mark.parametrize("form", [list, np.array, pd.Series, pl.Series])
def test_one_dimension_is_one_column(form):
    assert cd.kmeans(form([1, 2, 10, 11]), 2).centers.tolist() == [[1.5], [10.5]]


@pytest.mark.parametrize(
    "frame", [lambda X: pd.DataFrame(X, columns=NAMES), lambda X: pl.DataFrame(X, NAMES)]
)
def test_columns_are_matched_by_name(frame):
    table = frame(CLEAN)
    fit = cd.kmeans(table, 4, random_state=0)
    assert fit.feature_names == tuple(NAMES)
    assert_array_equal(fit.predict(table[NAMES[::-1]]), fit.labels)
    assert_array_equal(fit.predict(CLEAN), fit.labels)
    assert_array_equal(cd.kmeans(table, 4, init=frame(fit.centers)[NAMES[::-1]]).labels, fit.labels)
    with pytest.raises(ValueError, match=r"missing \['age'\]"):
        fit.predict(table[NAMES[1:]])


CALLS = {
    "default": lambda X: cd.kmeans(X, 3),
    "random": lambda X: cd.kmeans(X, 3, init="random", n_init=3),
    "given": lambda X: cd.kmeans(X, 20, init=np.eye(20, X.shape[1])),
    "scaled": lambda X: cd.kmeans(X, 3, scale=True),
    "cosine": lambda X: cd.kmeans(X, 3, metric="cosine"),
    "elbow": lambda X: cd.elbow(X, [2]),
    "assign": lambda X: cd.assign(X, np.eye(40, X.shape[1])),
    "update": lambda X: cd.update(X, np.arange(X.shape[0]) % 2, 2),
    "transform": lambda X: cd.kmeans(np.eye(2, X.shape[1]), 2).transform(X),
}


@pytest.mark.usefixtures("isa")
@pytest.mark.parametrize("call", CALLS)
@pytest.mark.parametrize(("value", "word"), [(np.nan, "NaN"), (-np.inf, "infinity"), (1e200, "1e\\+200")])
def test_unusable_values_are_located(value, word, call):
    for n, d, row in ((30, 2, 29), (9000, 3, 7001), (30, 40, 0), (9000, 40, 7001)):
        X = default_rng(0).random((n, d)) * (default_rng(1).random((n, d)) < 2 / d)
        X[row, 1] = value
        for held in (X, np.asfortranarray(X), sp.csr_array(X)):
            with pytest.raises(ValueError, match=f"{word}.* column 1, row {row}"):
                CALLS[call](held)


@pytest.mark.parametrize(
    ("X", "message"),
    [
        (pd.DataFrame({"a": [1, 2], "b <i>": pd.array([1, None], "Int64")}), "NaN.* column 'b <i>', row 1"),
        (pl.DataFrame({"a": [1, 2], "b": [True, None]}), "NaN.* column 'b', row 1"),
        (pd.DataFrame({"a": [1, 2], "kind": ["1", "2"]}), "column 'kind'"),
        (pd.DataFrame({"kind": pd.Categorical([1, 2])}), "column 'kind'"),
        (pd.DataFrame({"when": pd.to_datetime(["2020-01-01", "2020-01-02"])}), "column 'when'"),
        (pl.DataFrame({"kind": ["x", "y"]}), "column 'kind'"),
        ([[1, 2], [3, None]], "NaN.* column 1, row 1"),
        ([[1, 2], ["3", 4]], "text.* column 0, row 1"),
        ([[1, 2], [3]], "same length"),
        (np.ma.masked_equal([[1, 2], [3, 4]], 3), "masked.* column 0, row 1"),
        (np.eye(2, dtype=complex), "complex"),
        (sp.eye(2, dtype=complex), "complex"),
        (np.zeros((0, 3)), "empty"),
        (np.zeros((3, 0)), "empty"),
        (np.zeros((4, 4, 3)), r"reshape\(-1, 3\)"),
        (np.zeros((1, 3)), "more than the number of rows"),
        (7, "rows and columns"),
        ("data.csv", "text"),
    ],
)
def test_bad_data(X, message):
    with pytest.raises((TypeError, ValueError), match=message):
        cd.kmeans(X, 2)


@pytest.mark.parametrize("form", ["csr", "csc"])
@pytest.mark.parametrize(
    ("part", "value"), [("indices", 99), ("indices", -1), ("indptr", 99), ("indptr", -1)]
)
def test_malformed_sparse_indices(part, value, form):
    X = sp.eye(5, format=form)
    getattr(X, part)[2] = value
    with pytest.raises(ValueError, match="malformed"):
        cd.kmeans(X, 2)


@pytest.mark.parametrize(
    "option",
    [
        *(
            {"sample_weight": w}
            for w in ([1, 1], [1, -1, 1], [0, 0, 0], [1, np.inf, 1], ["a", "b", "c"], [[1], [1], [1]])
        ),
        *({"init": start} for start in ("best", np.eye(3), np.eye(2), None, [[0, 0, np.nan], [1, 1, 1]])),
        *({"tol": tol} for tol in (-1, np.nan, "small")),
        {"n_init": 0},
        {"max_iter": 2.5},
        {"refine": "yes"},
        {"metric": "manhattan"},
        {"scale": "no"},
        {"empty": None},
        {"random_state": "seed"},
        {"n_threads": 0},
    ],
    ids=str,
)
def test_bad_options_are_named(option):
    with pytest.raises((TypeError, ValueError), match=next(iter(option))):
        cd.kmeans(np.eye(3), 2, **option)


def test_wrong_width():
    with pytest.raises(ValueError, match=r"1 columns, but 6 are expected; for a single row pass \[X\]"):
        cd.kmeans(CLEAN, 2).predict(CLEAN[0])
