"""The k-means kernels."""

include "../loader.pxi"


def read(Rows rows):
    """The rows as the kernels see them, in a float64 array."""
    refuse_unusable(rows)
    out = np.empty((rows.n, rows.d))
    load_rows(rows, 0, rows.n, <double*>address(out), rows.d, 1)
    return out
