"""How many threads a call may use."""

import math
import os
from pathlib import Path

import threadpoolctl

from . import centroidal_pool  # noqa: F401  (threadpoolctl looks for the loaded library)

_limit: int | None = None


def _cgroup_quota(root: Path = Path("/sys/fs/cgroup"), groups: Path = Path("/proc/self/cgroup")) -> float:
    """The tightest CPU quota on this process, in cores, under cgroup v2 or v1."""
    quota = math.inf
    for line in groups.read_text().splitlines() if groups.exists() else []:
        _, controllers, path = line.split(":", 2)
        files = ["cpu.cfs_quota_us", "cpu.cfs_period_us"] if controllers else ["cpu.max"]
        group = Path(path.lstrip("/"))
        for folder in (group, *group.parents):
            try:
                allowed, period = " ".join(
                    (root / controllers / folder / f).read_text() for f in files
                ).split()
            except OSError:
                continue
            if allowed.isdigit():
                quota = min(quota, int(allowed) / int(period))
    return quota


_QUOTA = _cgroup_quota()


def _available() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    cores = math.ceil(min(cores, _QUOTA))
    asked = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    return min(cores, int(asked) or cores) if asked.isdecimal() else cores


def default_threads() -> int:
    """The least of the affinity mask, the cgroup quota, OMP_NUM_THREADS and threadpoolctl's limit."""
    return _available() if _limit is None else min(_limit, _available())


class _Controller(threadpoolctl.LibController):  # type: ignore[misc]
    # Programs cap scikit-learn's k-means with user_api="openmp", and should cap this one the same way.
    user_api = "openmp"
    internal_api = "centroidal"
    filename_prefixes = ("centroidal_pool",)

    def get_num_threads(self) -> int:
        return default_threads()

    def set_num_threads(self, num_threads: int) -> None:
        global _limit
        _limit = max(1, num_threads) if num_threads < _available() else None

    def get_version(self) -> None:
        return None


threadpoolctl.register(_Controller)
