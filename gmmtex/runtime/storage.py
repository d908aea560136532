"""Writing files so that a crash or a full disk leaves the old content, or the whole new one."""

import logging
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

from gmmtex.errors import InputError

logger = logging.getLogger(__name__)

RESULTS = Path("results")
DRAFT_SUFFIX = ".partial"


def _draft_in(folder: Path) -> Path:
    return folder / f".{uuid.uuid4().hex}{DRAFT_SUFFIX}"


@contextmanager
def atomic_file(target: Path, *, overwrite: bool) -> Iterator[Path]:
    """A path to write to, which becomes `target` if the block ends without an error."""
    _check_free(target, overwrite)
    target.parent.mkdir(parents=True, exist_ok=True)
    draft = _draft_in(target.parent)
    try:
        with _blaming(target):
            draft.touch()
            yield draft
            _check_free(target, overwrite)
            draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def _check_free(target: Path, overwrite: bool) -> None:
    if target.exists() and not target.is_file():
        raise InputError(f"{target} is not a regular file. Give the name of a file to write.")
    if target.exists() and not overwrite:
        raise InputError(f"{target} exists. Choose another name, or pass --overwrite.")


@contextmanager
def output_folder(out: Path | None, name: str, *, overwrite: bool = False) -> Iterator[tuple[Path, Path]]:
    """A draft folder to fill, and the folder that its files move to if the block ends without an error.

    Without `out` that is a new folder `results/<name>`. Files in the way move to `earlier/`, unless
    `overwrite` is set.
    """
    is_new = out is None or not out.exists()
    out = out or _new_folder(RESULTS, name)
    draft = _draft_in(out)
    with _blaming(out):
        draft.mkdir(parents=True)
    try:
        with _blaming(out):
            yield draft, out
            _publish(draft, out, overwrite)
    finally:
        shutil.rmtree(draft, ignore_errors=True)
        if is_new:
            with suppress(OSError):  # it stays unless it is empty
                out.rmdir()


def _publish(draft: Path, out: Path, overwrite: bool) -> None:
    names = sorted(path.name for path in draft.iterdir())
    if in_the_way := [name for name in names if (out / name).exists()]:
        aside = _new_folder(draft if overwrite else out, "earlier")
        for name in in_the_way:
            (out / name).rename(aside / name)
        if not overwrite:
            logger.info("Moved the earlier output to %s.", aside)
    for name in names:
        (draft / name).rename(out / name)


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
