"""Sparse input in any order becomes the canonical CSR of the same matrix."""

import numpy as np
import pytest
import reference
from numpy.testing import assert_array_equal
from samples import shuffled
from scipy import sparse

import centroidal as cd
from centroidal._input import open_rows
from centroidal._input.sparse import sparse_rows


def holders(values, rows, columns, shape):
    """The entries with their repeats, in each form that can hold them unsorted."""
    yield sparse.coo_array((values, (rows, columns)), shape)
    yield sparse.coo_array((values, tuple(np.column_stack([rows, columns]).T)), shape)
    order = np.argsort(rows, kind="stable")
    yield sparse.coo_array((values[order], (rows[order], columns[order])), shape)
    starts = np.searchsorted(rows[order], np.arange(shape[0] + 1)).astype(rows.dtype)
    yield sparse.csr_array((values[order], columns[order], starts), shape)
    if shape[1] < 10**6:
        order = np.argsort(columns, kind="stable")
        starts = np.searchsorted(columns[order], np.arange(shape[1] + 1)).astype(rows.dtype)
        yield sparse.csc_array((values[order], rows[order], starts), shape)
        yield sparse.csc_array((values, (rows, columns)), shape)


@pytest.mark.parametrize("dtype", ["?", "i1", "u2", "i4", "i8", "f4", "f8", "g"])
@pytest.mark.parametrize(
    ("n", "d", "count", "index"),
    [
        (3, 4, 0, "i4"),
        (1, 1, 512, "i4"),
        (40, 9, 200, "i8"),
        (5000, 30, 70_000, "i4"),
        (3, 50_000, 9000, "i4"),
        (50, 2**31 - 1, 900, "i4"),
        (7, 2**40, 900, "i8"),
    ],
)
def test_entries_in_any_order_are_sorted_and_added(n, d, count, index, dtype):
    rng = np.random.default_rng(0)
    values = rng.integers(-100, 100, count).astype(dtype)
    rows, columns = (rng.integers(size, size=count, dtype=index) for size in (n, d))
    expected = sparse.csr_array((values, (rows, columns)), (n, d))
    expected.sum_duplicates()
    for X in holders(values, rows, columns, (n, d)):
        before, found = X.data.copy(), sparse_rows(X).source
        assert found.dtype == dtype
        for part in ("indptr", "indices", "data"):
            assert_array_equal(getattr(found, part), getattr(expected, part))
        assert_array_equal(X.data, before)


@pytest.mark.parametrize(("n", "d", "share"), [(900, 300, 0.03), (900, 20, 0.3), (40, 9000, 0.07)])
@pytest.mark.parametrize("k", [3, 70])
def test_unsorted_rows_get_exact_labels_without_a_copy(n, d, share, k, isa):
    rng = np.random.default_rng(0)
    # With few distinct values most rows tie, and then the order of the sum decides.
    X = rng.choice([0.1, 0.7], (n, d)) * (rng.random((n, d)) < share) * (rng.random((n, 1)) < 0.8)
    centers = np.array([rng.permutation(X[X.any(axis=1)][0]) for _ in range(k)])
    held = shuffled(X, rng)
    indices = held.indices.copy()
    assert open_rows(held, any_order=True).source is held
    assert_array_equal(cd.assign(held, centers), reference.assign(X, centers))
    assert_array_equal(held.indices, indices)


@pytest.mark.parametrize("options", [{}, {"scale": True}, {"metric": "cosine"}])
def test_unsorted_rows_are_predicted_as_they_were_fitted(options):
    rng = np.random.default_rng(0)
    X = shuffled(rng.choice([0.1, 0.7], (900, 300)) * (rng.random((900, 300)) < 0.02), rng)
    fit = cd.kmeans(X, 30, random_state=0, **options)
    assert_array_equal(fit.predict(X), fit.labels)


@pytest.mark.parametrize("index", ["i4", "i8"])
@pytest.mark.parametrize(("first", "second"), [(0, 1), (0, 2999), (2047, 2048), (3000, 3001), (3001, 5999)])
def test_one_repeat_among_unsorted_entries_is_added(first, second, index):
    columns = np.tile(np.arange(3000, dtype=index)[::-1], 2)
    X = sparse.csr_array((np.ones(6000), columns, np.array([0, 0, 3000, 3000, 3000, 6000, 6000], index)))
    assert open_rows(X, any_order=True).source is X
    X.indices[second] = X.indices[first]
    found = open_rows(X, any_order=True).source
    assert (found.nnz, found.max()) == (5999, 2)


@pytest.mark.parametrize("value", [np.nan, -np.inf, 1e200])
def test_an_unusable_unsorted_entry_is_named(value, isa):
    rng = np.random.default_rng(0)
    X = 1.0 * (rng.random((900, 300)) < 0.03)
    X[701, 123] = value
    with pytest.raises(ValueError, match=r"(?=.*column 123)(?=.*row 701)"):
        cd.assign(shuffled(X, rng), X[:5])


def test_edited_arrays_are_read_as_they_now_are():
    X = sparse.csr_array(np.array([[1.0, 2], [3, 0]]))
    assert X.has_canonical_format
    X.indices[:2], X.data = [1, 0], np.array([1, 2, 3, 99], ">f2")
    X.indptr = X.indptr.astype(np.int64)
    assert cd.update(X, [0, 1], 2).tolist() == [[2, 1], [3, 0]]


@pytest.mark.parametrize("part", ["row", "col"])
@pytest.mark.parametrize("value", [-1, 5])
def test_coordinates_outside_the_shape_are_refused(part, value):
    for X in (sparse.eye_array(5, format="coo"), sparse.coo_array(np.eye(5)[::-1]).T):
        getattr(X, part)[2] = value
        with pytest.raises(ValueError, match="malformed: it has an index outside 0 to 4"):
            cd.kmeans(X, 2)


def test_a_copy_uses_up_the_memory_that_the_input_allows():
    X = sparse.eye_array(5, format="csr")
    assert open_rows(X).nbytes > 0
    assert open_rows(X.tocsc()).nbytes == 0
