"""Reading the arrays of an `.npz` file."""

import zipfile
import zlib
from pathlib import Path

import numpy as np

from lutsmith.errors import InputError
from lutsmith.model import limits


def read_arrays(path: Path, max_bytes: int) -> dict[str, np.ndarray]:
    """Every array in the file, never by pickle. A file that unpacks to more than `max_bytes` is refused."""
    try:
        with zipfile.ZipFile(path) as archive:
            limits.check("bytes of arrays", sum(member.file_size for member in archive.infolist()), max_bytes)
        with np.load(path, allow_pickle=False) as arrays:
            return {name: np.asarray(arrays[name]) for name in arrays.files}
    except InputError:
        raise
    except (zipfile.BadZipFile, zlib.error, EOFError, ValueError, MemoryError) as error:
        raise InputError(f"not an .npz file of plain arrays, or one that was cut short ({error})") from None
