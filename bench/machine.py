"""The hardware and software that a run was measured on."""

import io
import os
import platform
import re
from contextlib import redirect_stdout
from importlib.metadata import distributions
from pathlib import Path

import psutil
from threadpoolctl import threadpool_info

from .contenders import OURS

PACKAGES = (
    "centroidal",
    "numpy",
    "scipy",
    "scikit-learn",
    "scikit-learn-intelex",
    "faiss-cpu",
    "superkmeans",
    "dask",
    "dask-ml",
)


def kernels(contender: str) -> list[str]:
    """The BLAS libraries loaded in this process with the kernels that each chose, and our own choice."""
    config = io.StringIO()
    if contender == OURS:
        import centroidal

        with redirect_stdout(config):
            centroidal.show_config()
    ours = [" ".join(line.split()) for line in config.getvalue().splitlines() if line]
    return ours + sorted(
        f"{Path(pool['filepath']).parent.name.removesuffix('.libs')}: {pool['internal_api']} "
        f"{pool['version']} ({pool.get('architecture')}, {pool['num_threads']} threads)"
        for pool in threadpool_info()
        if pool["user_api"] == "blas"
    )


def describe() -> dict[str, str]:
    cpu = platform.processor() or platform.machine()
    if (cpuinfo := Path("/proc/cpuinfo")).exists():
        fields = dict(re.findall(r"^(.+?)\s*: (.*)$", cpuinfo.read_text(), re.MULTILINE))
        vectors = [
            flag for flag in ("avx2", "avx512f", "avx512_vnni") if flag in fields.get("flags", "").split()
        ]
        if "model name" in fields:
            cpu = f"{fields['model name']} (family {fields.get('cpu family')}; {', '.join(vectors)})"
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    versions = {package.name.replace("_", "-"): package.version for package in distributions()}
    return {
        "hardware": f"{cpu}, {cores} cores, {psutil.virtual_memory().total / 2**30:.0f} GiB",
        "system": f"{platform.system()} {platform.machine()}, Python {platform.python_version()}",
        "versions": ", ".join(f"{name} {versions[name]}" for name in PACKAGES if name in versions),
    }
