"""Named arrays in an .npz file: written whole or not at all, and read without trusting its sizes."""

import math
import os
import shutil
import uuid
import zipfile
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray


def write_arrays(path: str | os.PathLike[str], arrays: dict[str, Any]) -> None:
    target = Path(path).resolve()  # a link keeps pointing at the file
    if target.exists() and not target.is_file():
        raise OSError(f"cannot save to {os.fspath(path)!r}: it exists and is not a regular file")
    if not target.parent.is_dir():
        raise FileNotFoundError(f"cannot save to {os.fspath(path)!r}: its folder does not exist")
    draft = target.with_name(f".centroidal-{uuid.uuid4().hex}.tmp")
    try:
        with draft.open("xb") as file:
            if target.exists():
                shutil.copymode(target, draft)
            np.savez(file, **arrays)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def read_array(archive: zipfile.ZipFile, name: str, file_size: int) -> NDArray[Any] | None:
    """The array, or None if there is none. NumPy allocates what a header claims, so that is checked first."""
    if f"{name}.npy" not in archive.namelist():
        return None
    entry = archive.getinfo(f"{name}.npy")
    if entry.compress_type != zipfile.ZIP_STORED:
        raise ValueError(f"{name!r} has been compressed")
    with archive.open(entry) as member:
        npy.read_magic(member)
        shape, _, dtype = npy.read_array_header_1_0(member)
        size = member.tell() + math.prod(shape) * dtype.itemsize
        if not size == entry.file_size <= file_size or max(shape, default=0) > file_size:
            raise ValueError(f"{name!r} is not as long as it claims")
        member.seek(0)
        return npy.read_array(member, allow_pickle=False)
