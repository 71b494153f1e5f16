"""The one door: whatever users pass is checked here once and handed on without a copy."""

from .data import open_matching, open_rows, open_weights
from .lazy import is_lazy, lazily
from .options import choice, count, flag, seed, thread_count

__all__ = [
    "choice",
    "count",
    "flag",
    "is_lazy",
    "lazily",
    "open_matching",
    "open_rows",
    "open_weights",
    "seed",
    "thread_count",
]
