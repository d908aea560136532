"""Taking class folders out of a zip or tar archive, whole or not at all."""

import lzma
import shutil
import tarfile
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PureWindowsPath
from typing import IO, Any

from gmmtex.datasets.folders import is_stray
from gmmtex.errors import InputError
from gmmtex.images.decoding import is_image
from gmmtex.limits import ARCHIVE_BYTES, ARCHIVE_MEMBERS

DAMAGE = (tarfile.TarError, zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, OSError, RuntimeError)


@dataclass(frozen=True)
class _Member:
    name: str
    size: int
    is_link: bool
    open: Callable[[], IO[bytes] | Any]


def unpack(archive: Path, classes: Sequence[str], root: Path) -> list[str]:
    """Put the images of `classes`, from any depth, into `root/<class>/`. Returns the classes found.

    A class folder that is there already stays as it is.
    """
    root.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".unpacking-", dir=root) as draft:
        try:
            _extract(archive, classes, Path(draft))
        except DAMAGE as error:
            if getattr(error, "errno", None):  # the disk's fault; gzip and bz2 give no number
                raise
            cause = "is cut short, damaged, or no zip or tar archive"
            raise InputError(f"{archive} {cause}. Fetch it again.") from None
        found = sorted(folder.name for folder in Path(draft).iterdir())
        for name in found:
            with suppress(OSError):  # the folder is there and not empty, perhaps from a run beside this one
                Path(draft, name).rename(root / name)
    return found


def _extract(archive: Path, classes: Sequence[str], draft: Path) -> None:
    # One UIUC archive has T01 for T01_bark1.
    by_folder = {name.split("_")[0]: name for name in classes} | {name: name for name in classes}
    total = 0
    for number, member in enumerate(_members(archive)):
        total += member.size
        if total > ARCHIVE_BYTES or number >= ARCHIVE_MEMBERS:
            limit = f"{ARCHIVE_BYTES // 10**9} GB or {ARCHIVE_MEMBERS:,} files"
            raise InputError(f"{archive} unpacks to more than {limit}. Check that it is the right file.")
        path = PureWindowsPath(member.name)  # understands both kinds of slash, and drives
        if member.is_link or path.anchor or ".." in path.parts:
            raise InputError(
                f"{archive} holds {member.name!r}, which points out of its folder. Do not use it."
            )
        if is_image(path) and path.parent.name in by_folder and not any(map(is_stray, path.parts)):
            target = draft / by_folder[path.parent.name] / path.name
            if target.exists():
                raise InputError(f"{archive} holds {path.parent.name}/{path.name} twice. Unpack it by hand.")
            target.parent.mkdir(exist_ok=True)
            with member.open() as source, target.open("wb") as copy:
                shutil.copyfileobj(source, copy)


def _members(archive: Path) -> Iterator[_Member]:
    if zipfile.is_zipfile(archive):
        with zipfile.ZipFile(archive) as zipped:
            for info in zipped.infolist():
                if not info.filename.endswith(("/", "\\")):
                    yield _Member(info.filename, info.file_size, False, partial(zipped.open, info))
    else:
        with tarfile.open(archive) as tarred:
            for entry in tarred:
                if not entry.isdir():
                    yield _Member(
                        entry.name, entry.size, not entry.isfile(), partial(tarred.extractfile, entry)
                    )
            _check_ended(tarred)


def _check_ended(tarred: tarfile.TarFile) -> None:
    """tarfile takes a cut or damaged header for the end. A whole archive has only zeros from there on."""
    assert tarred.fileobj
    tarred.fileobj.seek(tarred.offset)
    rest = tarred.fileobj.read(tarfile.RECORDSIZE * 1024)
    if len(rest) < tarfile.BLOCKSIZE or rest.strip(b"\0"):
        raise EOFError
