"""The warning that a fit has left clusters empty."""

import inspect
import itertools
import traceback
import warnings
from contextvars import ContextVar


def _warn(k: int, empty: int, converged: bool) -> None:
    cause = (
        "there are too few distinct rows" if converged else "max_iter was reached or rows are not distinct"
    )
    message = f"found only {k - empty} distinct clusters of the {k} asked for, because {cause}"
    package = __name__.partition(".")[0]
    frames = (
        frame.f_globals.get("__name__", "") for frame, _ in traceback.walk_stack(inspect.currentframe())
    )
    inside = sum(1 for _ in itertools.takewhile(lambda name: name.partition(".")[0] == package, frames))
    warnings.warn(message, UserWarning, stacklevel=inside + 1)


# The estimators put scikit-learn's warning in its place.
report_empty_clusters = ContextVar("report_empty_clusters", default=_warn)
