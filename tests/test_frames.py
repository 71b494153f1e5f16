"""Short frames are copied whole and tall ones are read in place, to the same effect."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_array_equal

import centroidal as cd
from centroidal._input.frames import SHORT_ROWS


@pytest.mark.parametrize("n", [20, SHORT_ROWS + 1])
@pytest.mark.parametrize("library", [pd, pl])
@pytest.mark.parametrize("dtypes", ["f4 f4", "f4 u1", "f4 f8", "i8 f8", "i8 i8", "? i2", "u8 i8"])
def test_values_and_result_type_do_not_depend_on_the_length(dtypes, library, n):
    values = 100 * np.random.default_rng(0).random((2, n))
    columns = {name: v.astype(dtype) for name, v, dtype in zip("ab", values, dtypes.split(), strict=True)}
    rows = cd.update(library.DataFrame(columns), np.arange(n), n)
    assert rows.dtype == (np.float32 if dtypes == "f4 f4" else np.float64)
    assert_array_equal(rows.T, list(columns.values()))


@pytest.mark.parametrize("n", [20, SHORT_ROWS + 1])
def test_a_null_among_integers_is_placed(n):
    with pytest.raises(ValueError, match=f"NaN.* column 'b', row {n - 1}"):
        cd.kmeans(pl.DataFrame({"a": range(n), "b": [*range(n - 1), None]}), 2)
