"""Principal component analysis.

`pca` is the public call. Adapters build on the rest:

- `summarize` gives a picklable `Factor` of a block of rows. Factors add, and `fit_summary` fits their sum.
- `fit_source` runs the whole choice of routes on any `Source`, such as one that sums over chunks.
"""

from .factor import Factor, summarize
from .fit import fit_source, fit_summary, pca
from .request import make_request
from .result import PCAResult
from .scatter import Scatter
from .source import LocalSource

__all__ = [
    "Factor",
    "LocalSource",
    "PCAResult",
    "Scatter",
    "fit_source",
    "fit_summary",
    "make_request",
    "pca",
    "summarize",
]
