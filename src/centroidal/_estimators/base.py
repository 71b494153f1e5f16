"""scikit-learn's conventions for input and seeds, at no cost to a plain array."""

from typing import Any

import numpy as np
from scipy.sparse import issparse
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_array, validate_data

from .._input import is_lazy
from .._input.arrays import real_array
from .._input.frames import frame_names


def seed_source(random_state: Any) -> Any:
    """As in scikit-learn, None draws on NumPy's global generator, so that `numpy.random.seed` governs it."""
    if random_state is None or random_state is np.random:
        return int(np.random.random() * 2**53)  # noqa: NPY002
    return random_state


def is_single(X: Any) -> bool:
    """Whether a table is float32 throughout."""
    if hasattr(X, "columns"):
        return all(str(dtype).lower() == "float32" for dtype in X.dtypes)
    return bool(X.dtype == np.float32)


def as_table(X: Any) -> Any:
    """`X` in a form that the functions take. What scikit-learn refuses gets scikit-learn's error."""
    if not (is_lazy(X) or issparse(X) or frame_names(X) is not None):
        try:
            X = real_array(X, "X")
        except TypeError:
            check_array(X, ensure_all_finite=False)
            raise
    if not is_lazy(X) and (len(X.shape) != 2 or 0 in X.shape):
        check_array(X, accept_sparse=True)
    return X


class Transformer(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):  # type: ignore[misc]
    def _admit(self, X: Any, reset: bool = False) -> Any:
        """Record or compare the number and names of the columns. The functions check the values."""
        state = self.__dict__
        if (
            type(X) is np.ndarray
            and X.ndim == 2
            and X.size
            and X.dtype.kind in "fiub"
            and "feature_names_in_" not in state
        ):
            if reset:
                state["n_features_in_"] = X.shape[1]
            if state.get("n_features_in_") == X.shape[1]:
                return X
        if is_lazy(X):
            names = list(getattr(X, "columns", [None]))
            if reset:
                state.pop("feature_names_in_", None)
                if all(isinstance(name, str) for name in names):
                    state["feature_names_in_"] = np.array(names, object)
            return X
        table = as_table(X)
        validate_data(self, X if hasattr(X, "columns") else table, reset=reset, skip_check_array=True)
        return table

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags
