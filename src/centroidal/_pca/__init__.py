"""Principal component analysis.

`pca` is the public call. Adapters build on the rest:

- `fit_rows` and `transform_rows` work on rows that are already open.
- `summarize` gives a picklable `Factor` of a block of rows. Factors add, and `fit_summary` fits their sum.
- `fit_source` runs the whole choice of routes on any `Source`, such as one that sums over chunks.
"""

from .fit import fit_rows, fit_source, fit_summary, pca
from .projection import transform_rows
from .request import Request, make_request
from .result import PCAResult
from .source import LocalSource, Source
from .summaries import Factor, Scatter, summarize

__all__ = [
    "Factor",
    "LocalSource",
    "PCAResult",
    "Request",
    "Scatter",
    "Source",
    "fit_rows",
    "fit_source",
    "fit_summary",
    "make_request",
    "pca",
    "summarize",
    "transform_rows",
]
