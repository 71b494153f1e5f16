"""Which arrays make up each kind of result, and the checks that a loaded one is whole."""

import json
import os
import zipfile
from collections.abc import Callable
from functools import partial
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from .._kmeans.options import METRICS
from .._kmeans.result import KMeansResult
from .._pca import PCAResult
from . import names
from .archive import read_array, write_arrays

FORMAT, VERSION = "centroidal", 1

# For each field: its dtypes, and a letter for each dimension. "?" marks a field that may be absent.
LAYOUTS = {
    "kmeans": {
        "centers": ("f8 f4", "kd"),
        "labels": ("i4", "n"),
        "sizes": ("i8", "k"),
        "inertia": ("f8", ""),
        "cluster_inertias": ("f8", "k"),
        "total_weight": ("f8", ""),
        "history": ("f8", "i"),
        "converged": ("b1", ""),
        "restarts": ("f8", "s"),
        "mean": ("f8", "d?"),
        "scale": ("f8", "d?"),
    },
    "pca": {
        "components": ("f8", "rd"),
        "explained_variance": ("f8", "r"),
        "explained_variance_ratio": ("f8", "r"),
        "singular_values": ("f8", "r"),
        "mean": ("f8", "d"),
        "scale": ("f8", "d"),
        "whitening": ("f8", "r?"),
        "total_variance": ("f8", ""),
        "noise_variance": ("f8", ""),
        "n_samples": ("i8", ""),
    },
}
# What predictions are computed from.
FINITE = ("centers", "components", "mean", "scale", "whitening")


class _Refused(ValueError):
    """The file may be sound, but it is not for this version of this library."""


def save(result: KMeansResult | PCAResult, path: str | os.PathLike[str]) -> None:
    kind = "kmeans" if isinstance(result, KMeansResult) else "pca"
    labels = result.feature_names
    header = {"format": FORMAT, "version": VERSION, "kind": kind}
    header["feature_names"] = None if labels is None else list(map(names.encode, labels))
    if isinstance(result, KMeansResult):
        header["metric"] = result.metric
    arrays = {}
    for name, (dtypes, _) in LAYOUTS[kind].items():
        if (value := getattr(result, name)) is not None:
            array = np.asarray(value)
            arrays[name] = array if array.dtype.str[1:] in dtypes.split() else array.astype(dtypes[:2])
    header["arrays"] = list(arrays)
    # A result that was edited out of shape must not replace a good file with one that will not load.
    _assemble(header, arrays.get)
    write_arrays(path, arrays | {"header": np.array(json.dumps(header).encode())})


def load(path: str | os.PathLike[str]) -> KMeansResult | PCAResult:
    """Read a result that `KMeansResult.save` or `PCAResult.save` wrote. No code in the file is run.

    Parameters
    ----------
    path : str or path-like

    Returns
    -------
    KMeansResult or PCAResult

    Raises
    ------
    ValueError
        If the file is damaged, is not one of this library's, or has a newer format.
    """
    with open(os.fspath(path), "rb") as file:
        try:
            return _read(file)
        except _Refused as error:
            raise ValueError(f"cannot load {os.fspath(path)!r}: {error}") from None
        except MemoryError:
            raise
        except Exception as error:  # the zip, .npy and JSON readers each have many ways to fail
            raise ValueError(f"cannot load {os.fspath(path)!r}: the file is damaged ({error})") from error


def _read(file: IO[bytes]) -> KMeansResult | PCAResult:
    if file.read(2) != b"PK":
        raise _Refused("it is not an .npz file, so it is damaged or was not saved by centroidal")
    with zipfile.ZipFile(file) as archive:
        read = partial(read_array, archive, file_size=file.seek(0, os.SEEK_END))
        return _assemble(_header(read("header")), read)


def _header(stored: NDArray[Any] | None) -> dict[str, Any]:
    header = json.loads(stored.item()) if stored is not None and stored.dtype.kind == "S" else None
    if not isinstance(header, dict) or header.get("format") != FORMAT:
        raise _Refused("it was not saved by centroidal")
    if header["version"] > VERSION:
        raise _Refused(
            f"it has the newer format {header['version']}, and this version reads up to {VERSION}; "
            "upgrade centroidal"
        )
    return header


def _assemble(header: dict[str, Any], read: Callable[[str], NDArray[Any] | None]) -> KMeansResult | PCAResult:
    fields: dict[str, Any] = {}
    lengths: dict[str, int] = {}
    for name, (dtypes, dimensions) in LAYOUTS[header["kind"]].items():
        array, axes = read(name), dimensions.rstrip("?")
        if array is None:
            # The list catches an optional array that damage to the zip's directory has hidden.
            _require(axes != dimensions and name not in header["arrays"], f"{name!r} is missing")
            fields[name] = None
            continue
        code = array.dtype.str[1:]  # without the byte order
        _require(code in dtypes.split(), f"{name!r} has the wrong type")
        expected = tuple(map(lengths.setdefault, axes, array.shape))
        _require(array.ndim == len(axes) and array.shape == expected, f"{name!r} has the wrong shape")
        _require(name not in FINITE or np.isfinite(array).all(), f"{name!r} is not finite")
        fields[name] = array.astype(code, copy=False) if axes else array.item()

    stored = header["feature_names"]
    _require(stored is None or len(stored) == lengths["d"], "there is not one name for each column")
    fields["feature_names"] = None if stored is None else tuple(map(names.decode, stored))
    _require(lengths["d"] and lengths.get("k", 1), "the model is empty")
    _require(fields["scale"] is None or fields["scale"].min() > 0, "'scale' is not positive")
    if header["kind"] == "pca":
        return PCAResult(**fields)
    labels = fields["labels"]
    _require(0 <= labels.min(initial=0) <= labels.max(initial=0) < lengths["k"], "a label has no centre")
    _require((fields["mean"] is None) == (fields["scale"] is None), "'mean' or 'scale' is missing")
    _require(header["metric"] in METRICS, "the metric is unknown")
    return KMeansResult(metric=header["metric"], **fields)


def _require(condition: object, fault: str) -> None:
    if not condition:
        raise ValueError(fault)
