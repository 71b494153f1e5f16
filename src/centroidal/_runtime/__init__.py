"""The CPU probe and the thread pool, compiled once for the baseline instruction set."""
