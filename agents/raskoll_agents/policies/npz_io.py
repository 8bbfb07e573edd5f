"""Reads and writes `.npz` files, without pickle and within a size limit."""

import io
from collections.abc import Mapping
from pathlib import Path
from typing import Any
from zipfile import ZIP_DEFLATED, ZIP_STORED, ZipFile

import numpy as np
from numpy.typing import NDArray

from raskoll_env.core.serialization.files import write_atomically

MAX_BYTES = 500_000_000  # uncompressed


def check_size(byte_count: int) -> None:
    """Raise `ValueError` if `byte_count` exceeds `MAX_BYTES`."""
    if byte_count > MAX_BYTES:
        raise ValueError(f"larger than the limit of {MAX_BYTES:,} bytes")


def check_zip(archive: ZipFile) -> None:
    """Raise `ValueError` if `archive` is too large, is not stored or deflated, or fails a checksum."""
    check_size(sum(member.file_size for member in archive.infolist()))
    if any(member.compress_type not in (ZIP_STORED, ZIP_DEFLATED) for member in archive.infolist()):
        raise ValueError("only deflate is supported, as other methods can expand past their declared size")
    if (member_name := archive.testzip()) is not None:
        raise ValueError(f"{member_name} fails its checksum")


def read_arrays(path: Path) -> dict[str, NDArray[Any]]:
    """Return the arrays at `path` by name, or raise `ValueError` if the file is missing, damaged or too large."""
    try:
        with ZipFile(path) as archive:
            check_zip(archive)
        with np.load(path, allow_pickle=False) as npz_file:
            # NumPy returns a member that is not an array as bytes.
            return {name: member for name, member in npz_file.items() if isinstance(member, np.ndarray)}
    except Exception as error:  # a damaged archive raises many exception types
        raise ValueError(f"{path}: missing or damaged ({error})") from error


def write_arrays(path: Path, arrays: Mapping[str, Any], compress: bool = False) -> None:
    """Atomically write `arrays` to `path`. `compress` deflates them."""
    buffer = io.BytesIO()
    (np.savez_compressed if compress else np.savez)(buffer, **arrays)
    write_atomically(path, buffer.getvalue())
