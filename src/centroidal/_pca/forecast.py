"""Guesses at whether float32 products will pass their accuracy check. A wrong guess costs only time."""

import numpy as np

from .. import _kernels
from .._kernels.rows import Rows
from .eigen import all_pairs, eigen_cost
from .matrices import gram
from .request import Request
from .source import LocalSource, Source

# Variances below this share of a typical column's are usually lost.
FAINT = 1.5e-3


def _ends_in_faint_noise(rows: Rows, count: int, sampled: int, threads: int) -> bool:
    """Whether a few rows show the last wanted component lying in a low, flat floor of noise."""
    identity = None, np.zeros(rows.d), None
    sample = _kernels.pca.read_window(rows, identity, (rows.n - sampled) // 2, sampled, 0, rows.d, threads)
    if not abs(sample).max() < np.inf:
        return False
    sample = sample - sample.mean(axis=0)
    values = all_pairs(gram(sample, threads), threads)[0]
    # Noise of variance v gives the Gram matrix of the rows eigenvalues within d·v·(1 ± sqrt(sampled / d))².
    reach = (sampled / rows.d) ** 0.5
    flat = values[count - 1] <= 1.2 * values[-2] * ((1 + reach) / (1 - reach)) ** 2
    return bool(flat and values[count - 1] / rows.d < FAINT * np.median((sample * sample).mean(axis=0)))


def worth_trying_single(source: Source, request: Request) -> bool:
    if not source.single or request.fraction is not None:
        return source.single
    saving, count = source.n * source.d**2 / 4, request.most
    if 2 * count >= source.d:
        # The tail of a spectrum often fails, and then the eigenproblem is solved twice.
        return saving > 4 * eigen_cost(source.d, count)
    sampled = count + 12
    if isinstance(source, LocalSource) and saving > 2e8 and 2 * sampled < min(source.n, source.d):
        return not _ends_in_faint_noise(source.rows, count, sampled, request.threads)
    return True
