"""Sparse rows that leave most columns empty, as hashed features do."""

import numpy as np
import pytest
import reference
from numpy.random import default_rng
from numpy.testing import assert_allclose, assert_array_equal
from samples import assert_exact
from scipy import sparse

import centroidal as cd

USED = np.sort(default_rng(0).choice(3000, 60, replace=False))
DENSE = np.zeros((400, 3000))
DENSE[:, USED] = default_rng(1).poisson(0.2, (400, 60)) * default_rng(2).uniform(1, 2, (400, 60))
X = sparse.csr_array(DENSE)


@pytest.mark.parametrize("tol", [0, 30])
@pytest.mark.parametrize("holder", [np.asarray, sparse.csr_array])
def test_lloyd_takes_the_steps_that_it_takes_on_dense_rows(holder, tol):
    start = DENSE[:7].copy()
    start[3, USED[0] + 1] = 0.5  # in a column that no row uses
    weights = default_rng(0).random(400)
    fit = cd.kmeans(X, 7, init=holder(start), tol=tol, sample_weight=weights)
    expected = cd.kmeans(DENSE, 7, init=start, tol=tol, sample_weight=weights)
    assert_allclose(fit.history, expected.history)
    assert_allclose(fit.centers, expected.centers, atol=1e-14)
    assert_exact(fit, DENSE, weights)


@pytest.mark.parametrize("options", [{}, {"scale": True}, {"metric": "cosine"}])
def test_results_have_every_column(options):
    sweep = cd.elbow(X, range(1, 5), random_state=0, **options)
    batched = cd.MiniBatchKMeans(4, batch_size=50, random_state=0, **options).fit(X)
    assert np.isfinite(sweep.silhouettes[1:]).all()
    for fit in (cd.kmeans(X, 4, random_state=0, **options), sweep[4], batched.result_):
        assert fit.centers.shape == (4, 3000)
        assert not np.delete(fit.centers, USED, axis=1).any()
        assert_array_equal(fit.predict(X), fit.labels)
        assert fit.inertia_of(X) == pytest.approx(fit.inertia)
        if "scale" in options:
            assert_allclose(fit.scale, np.where(DENSE.any(axis=0), DENSE.std(axis=0, ddof=1), 1))
    assert batched.partial_fit(X).cluster_centers_.shape == (4, 3000)


@pytest.mark.usefixtures("isa")
def test_ties_on_the_sphere_fall_alike_however_rows_are_read():
    for seed in range(40):
        counts = np.zeros((60, 400))
        counts[:, ::31] = default_rng(seed).integers(0, 4, (60, 13)) / 7
        rows = sparse.csr_array(counts)
        fit = cd.kmeans(rows, 25, init=rows[:25], metric="cosine", max_iter=1)
        assert_array_equal(fit.predict(rows), fit.labels)
        assert_array_equal(np.r_[fit.predict(rows[:45]), fit.predict(rows[45:])], fit.labels)
        assert_allclose(fit.inertia, reference.inertia(reference.unit_rows(counts), fit.centers))


@pytest.mark.parametrize("fit", [lambda X: cd.kmeans(X, 3), cd.MiniBatchKMeans(3).fit])
def test_errors_name_the_true_column(fit):
    spoilt = X.copy()
    spoilt.data[spoilt.indptr[9]] = np.nan
    with pytest.raises(ValueError, match=f"column {X.indices[X.indptr[9]]}, row 9"):
        fit(spoilt)
