"""What the library runs on."""

import platform

import numpy as np

from . import _kernels
from ._runtime.threads import default_threads


def show_config() -> None:
    """Print the version, the instruction set in use and the default number of threads.

    The environment variable ``CENTROIDAL_ISA`` picks a lower instruction set at import.
    """
    from importlib.metadata import version

    from . import __version__

    print(f"centroidal {__version__} on {platform.system()} {platform.machine()}")
    print(f"Python {platform.python_version()}, NumPy {np.__version__}, SciPy {version('scipy')}")
    print(f"instruction set: {_kernels.isa} (this CPU runs {', '.join(_kernels.SUPPORTED)})")
    print(f"threads: {default_threads()}")
