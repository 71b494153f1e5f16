"""From a spectrum to the result that users see."""

from typing import Any

import numpy as np

from .. import _kernels
from .._scaling import Array, Moments
from .matrices import EPSILON
from .request import Request
from .result import PCAResult
from .spectrum import Solution, Spectrum

SINGLE_EPSILON = float(np.finfo(np.float32).eps)


def _whitening(spectrum: Spectrum, moments: Moments, scale: Array, single: bool) -> Array:
    """1 / deviation, or 0 for a component that is the rounding of the input or of the decomposition."""
    values, vectors = spectrum.values, spectrum.vectors
    ulp = 2 * (SINGLE_EPSILON if single else EPSILON)
    rounding = (moments.weight * (ulp * moments.mean) ** 2 + ulp**2 * moments.squares) / scale / scale
    floor = np.einsum("ij,ij,j->i", vectors, vectors, np.where(moments.squares > 0, rounding, 0.0))
    floor += (EPSILON * (16 + 4 * len(scale) ** 0.5)) ** 2 * values[0]
    whitening: Array = moments.divisor**0.5 / np.sqrt(np.where(values > floor, values, np.inf))
    return whitening


def assemble(solution: Solution, request: Request, single: bool, names: tuple[Any, ...] | None) -> PCAResult:
    spectrum, moments, total = solution
    values = spectrum.values = np.maximum(spectrum.values, 0.0)
    d, divisor = len(moments.shift), moments.divisor
    scale = moments.scale if request.scale else np.ones(d)
    _kernels.pca.fix_signs(spectrum.vectors)
    left_out = min(moments.count, d) - len(values)
    rest = max(total - float(values.sum()), 0.0) if spectrum.rest is None else spectrum.rest
    return PCAResult(
        components=spectrum.vectors,
        explained_variance=values / divisor,
        explained_variance_ratio=values / (total or 1.0),
        singular_values=np.sqrt(values),
        mean=moments.mean,
        scale=scale,
        whitening=_whitening(spectrum, moments, scale, single) if request.whiten else None,
        total_variance=total / divisor,
        noise_variance=rest / divisor / left_out if left_out > 0 else 0.0,
        n_samples=moments.count,
        feature_names=names,
    )
