"""Named arrays in an .npz file: written whole or not at all, and read without trusting its sizes.

Models are a dozen small arrays, on which `numpy.savez` and `numpy.load` would spend most of the time.
"""

import contextlib
import io
import math
import os
import re
import stat
import zipfile
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

PIECE = 2**20  # bytes handled at a time
NPY_MAGIC = npy.magic(1, 0)
NPY_HEADER = re.compile(
    rb"\{\s*'descr':\s*'([<>|=]?[a-zA-Z]\d*)',\s*'fortran_order':\s*(True|False),\s*'shape':\s*\(([\d,\s]*)\)[,\s]*\}\s*"
)


def write_arrays(path: str | os.PathLike[str], arrays: dict[str, NDArray[Any]]) -> None:
    path = os.fsdecode(path)
    target = os.path.realpath(path) if os.path.islink(path) else path  # a link keeps pointing at the file
    folder, old = os.path.dirname(target), os.stat(target) if os.path.exists(target) else None
    if old and not stat.S_ISREG(old.st_mode):
        raise OSError(f"cannot save to {path!r}: it exists and is not a regular file")
    if not (old or os.path.isdir(folder or os.curdir)):
        raise FileNotFoundError(f"cannot save to {path!r}: its folder does not exist")
    draft = os.path.join(folder, f".centroidal-{os.urandom(16).hex()}.tmp")
    try:
        with open(draft, "xb") as file:
            if old:
                os.chmod(draft, stat.S_IMODE(old.st_mode))
            if sum(array.nbytes for array in arrays.values()) > PIECE:
                _write_zip(file, arrays)
            else:  # in a file, each member would cost several seeks
                _write_zip(buffer := io.BytesIO(), arrays)
                file.write(buffer.getbuffer())
            file.flush()
            os.fsync(file.fileno())  # or a crash could keep the rename and lose the contents
        os.replace(draft, target)
    except BaseException:
        with contextlib.suppress(OSError):
            os.unlink(draft)
        raise


def _write_zip(stream: IO[bytes], arrays: dict[str, NDArray[Any]]) -> None:
    with zipfile.ZipFile(stream, "w") as archive:
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=array.nbytes > 2**30) as member:
                header = {"descr": array.dtype.str, "fortran_order": False, "shape": array.shape}
                npy.write_array_header_1_0(member, header)
                content = array.ravel().view(np.uint8).data
                for start in range(0, len(content), PIECE):
                    member.write(content[start : start + PIECE])


def read_array(archive: zipfile.ZipFile, name: str, file_size: int) -> NDArray[Any] | None:
    """The array, or None if there is none. Nothing is allocated on the word of a header."""
    try:
        entry = archive.getinfo(f"{name}.npy")
    except KeyError:
        return None
    if entry.compress_type != zipfile.ZIP_STORED:
        raise ValueError(f"{name!r} has been compressed")
    with archive.open(entry) as member:
        opening = member.read(len(NPY_MAGIC) + 2)
        text = member.read(int.from_bytes(opening[-2:], "little"))
        if not (opening.startswith(NPY_MAGIC) and (header := NPY_HEADER.fullmatch(text))):
            raise ValueError(f"{name!r} is not a plain array")
        dtype, shape = np.dtype(header[1].decode()), [*map(int, header[3].replace(b",", b" ").split())]
        size = math.prod(shape) * dtype.itemsize
        if not len(opening) + len(text) + size == entry.file_size <= file_size:
            raise ValueError(f"{name!r} is not as long as it claims")
        content = np.empty(size, np.uint8)
        for start in range(0, size, PIECE):
            content.data[start : start + PIECE] = member.read(PIECE)  # the last read checks the CRC
    return content.view(dtype).reshape(shape, order="F" if header[2] == b"True" else "C")
