"""k-means in thin Python: options, effort, sweeps and results. The arithmetic is in the kernels."""
