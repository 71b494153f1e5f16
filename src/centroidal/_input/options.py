"""Checks for the options that every call shares."""

import os
from collections.abc import Collection
from typing import Any, TypeAlias

import numpy as np

from .._runtime.threads import default_threads

RandomState: TypeAlias = int | np.integer[Any] | np.random.Generator | np.random.RandomState | None


def count(name: str, value: Any, least: int = 1) -> int:
    if type(value) is not int:
        if isinstance(value, bool) or not isinstance(value, int | np.integer):
            raise TypeError(f"{name} must be an integer, not {value!r}")
        value = int(value)
    if value < least:
        raise ValueError(f"{name} must be at least {least}, not {value}")
    return value  # type: ignore[no-any-return]


def choice(name: str, value: Any, allowed: Collection[str]) -> str:
    if not isinstance(value, str) or value not in allowed:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, allowed))}, not {value!r}")
    return value


def flag(name: str, value: Any) -> bool:
    if value is not True and value is not False and not isinstance(value, np.bool_):
        raise TypeError(f"{name} must be True or False, not {value!r}")
    return bool(value)


def seed(random_state: RandomState) -> int:
    """64 bits that drive every random choice of one call."""
    if random_state is None:
        return int.from_bytes(os.urandom(8), "little")
    if isinstance(random_state, int | np.integer):
        return count("random_state", random_state, 0) % 2**64
    if isinstance(random_state, np.random.Generator | np.random.RandomState):
        return int.from_bytes(random_state.bytes(8), "little")
    raise TypeError(f"random_state must be an int, a Generator or a RandomState, not {random_state!r}")


def thread_count(n_threads: int | None, work: float = float("inf")) -> int:
    """Threads for a job of about `work` multiplications. A tiny one is done before a worker wakes."""
    if n_threads is not None:
        return count("n_threads", n_threads)
    return default_threads() if work > 20_000 else 1
