import numpy as np
import pytest
import reference
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose, assert_array_equal
from samples import assert_exact

import centroidal as cd

pytestmark = pytest.mark.filterwarnings("ignore:.*distinct")

WHOLE = st.integers(-50, 50).map(float)
ANY = st.floats(-1e30, 1e30) | st.floats(-2, 2) | WHOLE


@st.composite
def problems(draw, values):
    n, d = draw(st.integers(1, 60)), draw(st.sampled_from([1, 2, 4, 5, 9, 35]))
    return draw(arrays(float, (n, d), elements=values)), draw(st.integers(1, n))


@given(problems(ANY), st.data())
def test_labels_are_the_nearest_centres(problem, data):
    X, k = problem
    centers = data.draw(arrays(float, (k, X.shape[1]), elements=ANY))
    assert_array_equal(cd.assign(X, centers), reference.assign(X, centers))


@given(problems(ANY), st.booleans(), st.sampled_from(["farthest", "random", "drop"]))
def test_any_fit_is_exact(problem, refine, empty):
    X, k = problem
    fit = cd.kmeans(X, k, refine=refine, empty=empty, random_state=0)
    assert_exact(fit, X)
    assert_array_equal(fit.inverse_transform(fit.predict(X)), fit.centers[fit.labels])


@given(problems(WHOLE))
def test_lloyd_on_whole_numbers_matches_to_the_bit(problem):
    X, k = problem
    fit = cd.kmeans(X, k, init=X[:k], max_iter=10, tol=0)
    assert_array_equal(fit.centers, reference.lloyd(X, X[:k], 10)[0])
    assert (np.diff(fit.history) <= 1e-9 * fit.history[0]).all()


@given(problems(WHOLE), st.data())
def test_weights_act_as_repeats(problem, data):
    X, k = problem
    repeats = data.draw(arrays(int, len(X), elements=st.integers(1, 3)))
    weighted = cd.kmeans(X, k, init=X[:k], tol=0, sample_weight=repeats)
    repeated = cd.kmeans(np.repeat(X, repeats, axis=0), k, init=X[:k], tol=0)
    assert_array_equal(weighted.centers, repeated.centers)
    assert_allclose(weighted.inertia, repeated.inertia)


@given(problems(WHOLE), st.integers(-200, 200))
def test_units_do_not_matter(problem, exponent):
    X, k = problem
    plain, scaled = (cd.kmeans(X * unit, k, init=X[:k] * unit, tol=0) for unit in (1, 2.0**exponent))
    assert_array_equal(scaled.centers, plain.centers * 2.0**exponent)
