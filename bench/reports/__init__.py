"""Further reports. Each module's docstring is its title and text, and its `rows` yields its table."""

from . import chunk, cluster, corners, growth, kernel, memory, threads

REPORTS = {
    "memory": memory,
    "threads": threads,
    "growth": growth,
    "kernel": kernel,
    "corners": corners,
    "dask": cluster,
    "chunk": chunk,
}
