"""The compiled kernels, in the best instruction set that this CPU runs.

Callers look a family up at call time (``_kernels.kmeans.assign``), which loads it on first use.
"""

import importlib
import os
from types import ModuleType
from typing import TYPE_CHECKING

from .._runtime.centroidal_pool import has_avx2, has_avx512, has_neon

FAMILIES = ("kmeans", "pca")

# Importing a module that the CPU cannot run kills the process, so only these are ever tried.
SUPPORTED = ["neon" if has_neon() else "baseline"]
SUPPORTED += ["avx2"] * has_avx2() + ["avx512"] * has_avx512()

isa = SUPPORTED[-1]


def use(name: str) -> None:
    """Run every later call on the named instruction set."""
    global isa
    if name not in SUPPORTED:
        raise ValueError(f"CENTROIDAL_ISA is {name!r}, but this CPU runs only {', '.join(SUPPORTED)}")
    isa = name
    for family in FAMILIES:
        globals().pop(family, None)


use(os.environ.get("CENTROIDAL_ISA") or isa)

if TYPE_CHECKING:
    from . import kmeans as kmeans
    from . import pca as pca
else:

    def __getattr__(family: str) -> ModuleType:
        if family not in FAMILIES:
            raise AttributeError(family)
        globals()[family] = importlib.import_module(f"{__name__}.{family}_{isa}")
        return globals()[family]
