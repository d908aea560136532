"""Writing that replaces only gmmtex's own files, and leaves the old content or the whole new one."""

import json
import logging
import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from gmmtex.errors import InputError, listed
from gmmtex.runtime.markers import MARKER, file_digest, files_below, opening_of, read_marker, unmarked_output

logger = logging.getLogger(__name__)

RESULTS = Path("results")
DRAFT_SUFFIX = ".partial"
UNMARKED_PREDICTIONS = b"path,label,confidence,unfamiliar\n"


def _draft_in(folder: Path) -> Path:
    return folder / f".{uuid.uuid4().hex}{DRAFT_SUFFIX}"


@contextmanager
def replacing(target: Path) -> Iterator[Path]:
    """A path to write to, which becomes `target` if the block ends without an error. For names of our own."""
    target.parent.mkdir(parents=True, exist_ok=True)
    draft = _draft_in(target.parent)
    try:
        with _blaming(target):
            draft.touch()
            yield draft
            draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def atomic_file(target: Path, *, overwrite: bool) -> Iterator[Path]:
    """As `replacing`, for a name that the user gave. Even `overwrite` spares the user's own files."""
    _check_free(target, overwrite)
    with replacing(target) as draft:
        yield draft
        _check_free(target, overwrite)
        if _is_model(target) and not _is_model(draft):
            raise InputError(f"{target} is a model, which only a model may replace. Choose another name.")
        if opening_of(target) and not _is_model(target):
            _clear(target.parent, [target.name], overwrite=True)
        if not _is_model(draft):  # a model says by itself whose it is
            _mark(target.parent, {target.name: file_digest(draft)})


def _is_model(path: Path) -> bool:
    opening = opening_of(path)
    return opening.startswith(b"PK") and opening[30:].startswith(b"header.json") and b"gmmtex" in opening


def _check_free(target: Path, overwrite: bool) -> None:
    if not target.exists():
        return
    if not target.is_file():
        raise InputError(f"{target} is not a regular file. Give the name of a file to write.")
    opening = opening_of(target)
    is_ours = target.name in read_marker(target.parent) or opening.startswith(UNMARKED_PREDICTIONS)
    if opening and not is_ours and not _is_model(target):
        raise InputError(
            f"{target} exists and is not gmmtex's own, so even --overwrite leaves it. Choose another name."
        )
    if not overwrite:
        raise InputError(f"{target} exists. Choose another name, or pass --overwrite.")


@dataclass
class Output:
    draft: Path
    """The folder to fill."""
    folder: Path
    """Where its files are once the block has ended."""


@contextmanager
def output_folder(out: Path | None, name: str, *, overwrite: bool = False) -> Iterator[Output]:
    """A draft whose files move to `out`, or a new `results/<name>`, if the block ends without an error.

    Files in the way move to `earlier/`. With `overwrite`, those that are as gmmtex wrote them are deleted.
    A folder of the user's stays where it is, and the output goes to a new `<out>/<name>`.
    """
    wanted = out or RESULTS / name
    made = [folder for folder in wanted.parents if not folder.exists()]
    is_new = out is None or not out.exists()
    out = out or _new_folder(RESULTS, name)
    output = Output(_draft_in(out), out)
    with _blaming(out):
        output.draft.mkdir(parents=True)
    try:
        with _blaming(out):
            yield output
            _publish(output, name, overwrite)
    finally:
        shutil.rmtree(output.draft, ignore_errors=True)
        with suppress(OSError):  # they stay unless they are empty
            for folder in [out, *made] if is_new else []:
                folder.rmdir()


def _publish(output: Output, name: str, overwrite: bool) -> None:
    draft, names = output.draft, sorted(path.name for path in output.draft.iterdir())
    if taken := _users_folders(output.folder, names):
        output.folder = _new_folder(output.folder, name)
        logger.warning("%s is not gmmtex's own, so the output goes to %s.", taken[0], output.folder)
    out, marked = output.folder, read_marker(output.folder)
    written = {file: file_digest(draft / file) for name in names for file in files_below(draft, name)}
    ours = {file.partition("/")[0] for file in marked}
    needed = {*written, *(parent.as_posix() for file in written for parent in Path(file).parents)}
    # What the user added to a folder of ours stays in place, unless its name is needed.
    present = [(file, name in ours) for name in names for file in files_below(out, name)]
    _clear(out, [f for f, is_known in present if f in marked or f in needed or not is_known], overwrite)
    _mark(out, written)
    for file in written:
        _move(draft / file, out / file)


def _users_folders(out: Path, names: list[str]) -> list[Path]:
    """The folders among `names` that hold files, and none of gmmtex's."""
    ours = {file.partition("/")[0] for file in read_marker(out)}
    ours |= unmarked_output(out, [path.name for path in out.iterdir()], ours)
    return [out / n for n in names if n not in ours and (out / n).is_dir() and any(files_below(out, n))]


def _clear(folder: Path, files: list[str], overwrite: bool) -> None:
    """Get `files` out of the way. Only `overwrite` deletes, and only what the marker vouches for."""
    marked = read_marker(folder)
    untouched = {f: marked[f] for f in files if marked.get(f) and marked[f] == file_digest(folder / f)}
    if kept := [file for file in files if not (overwrite and file in untouched)]:
        aside = _new_folder(folder, "earlier")
        _mark(aside, {file: marked[file] for file in kept if file in marked})
        for file in kept:
            _move(folder / file, aside / file)
        if changed := [file for file in kept if file not in untouched]:
            logger.warning("Moved to %s, being possibly your own work: %s.", aside, listed(changed, most=3))
        else:
            logger.info("Moved the earlier output to %s.", aside)
    for file in untouched if overwrite else ():
        (folder / file).unlink()
    for emptied in sorted({parent for file in files for parent in Path(file).parents[:-1]}, reverse=True):
        with suppress(OSError):
            (folder / emptied).rmdir()


def _mark(folder: Path, written: dict[str, str]) -> None:
    earlier = {file: digest for file, digest in read_marker(folder).items() if os.path.lexists(folder / file)}
    with replacing(folder / MARKER) as draft:
        draft.write_text(json.dumps(earlier | written, indent=0, sort_keys=True), encoding="ascii")


def _move(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    source.replace(target)


def _new_folder(parent: Path, name: str) -> Path:
    """Making the folder claims its name, also against a run beside this one."""
    parent.mkdir(parents=True, exist_ok=True)
    numbers = count(1)
    while True:
        number = next(numbers)
        with suppress(FileExistsError):
            (folder := parent / (name if number == 1 else f"{name}-{number}")).mkdir()
            return folder


@contextmanager
def _blaming(target: Path) -> Iterator[None]:
    """A failed write names no file, or names a draft that the user has never seen."""
    try:
        yield
    except OSError as error:
        if error.errno and (error.filename is None or DRAFT_SUFFIX in str(error.filename)):
            raise OSError(error.errno, error.strerror, str(target)) from None
        raise
