"""The container of models and cache entries: an uncompressed `.npz` with one JSON member."""

import json
import zipfile
from pathlib import Path
from tokenize import TokenError
from typing import Any

import numpy as np

from gmmtex.arrays import Arrays
from gmmtex.limits import JSON_BYTES

HEADER = "header.json"

DAMAGE = (OSError, EOFError, KeyError, ValueError, RuntimeError, MemoryError, TokenError, zipfile.BadZipFile)
"""What reading a damaged file can raise. Each member's checksum is verified."""


def write_arrays(path: Path, arrays: Arrays, header: Any) -> None:
    with zipfile.ZipFile(path, "w") as file:
        file.writestr(zipfile.ZipInfo(HEADER), json.dumps(header))
        for name, array in arrays.items():
            with file.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.lib.format.write_array(member, np.asarray(array), allow_pickle=False)


def read_arrays(path: Path, prefix: str | None = "") -> tuple[Arrays, Any]:
    """The arrays whose names start with `prefix`, or none, and the header.

    Nothing is unpickled, and nothing is larger than the file.
    """
    with zipfile.ZipFile(path) as file:
        members = file.infolist()
        if any(m.compress_type != zipfile.ZIP_STORED for m in members):
            raise ValueError("compressed members")
        if (
            sum(m.file_size for m in members) > path.stat().st_size
            or file.getinfo(HEADER).file_size > JSON_BYTES
        ):
            raise ValueError("members larger than the file")
        header, arrays = json.loads(file.read(HEADER)), {}
        for info in members:
            if prefix is not None and info.filename.startswith(prefix) and info.filename != HEADER:
                with file.open(info) as member:
                    arrays[info.filename.removesuffix(".npy")] = np.lib.format.read_array(member)
                    if member.read(1):  # the checksum is verified only at a member's end
                        raise ValueError("an array shorter than its member")
    return arrays, header
