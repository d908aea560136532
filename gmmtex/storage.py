"""Writing files so that a crash or a full disk leaves the old content, or the whole new one."""

import itertools
import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from gmmtex.errors import InputError

RESULTS = Path("results")


@contextmanager
def atomic_file(target: Path) -> Iterator[Path]:
    """A path to write to, which replaces `target` if the block ends without an error."""
    target.parent.mkdir(parents=True, exist_ok=True)
    draft = target.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        yield draft
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def output_folder(out: Path | None, name: str, *, overwrite: bool = False) -> Iterator[tuple[Path, Path]]:
    """A draft folder to fill, and the folder that its files move to if the block ends without an error."""
    if out is None:
        names = (RESULTS / (name if n == 1 else f"{name}-{n}") for n in itertools.count(1))
        out = next(path for path in names if not path.exists())
    elif not overwrite and out.exists() and any(out.iterdir()):
        raise InputError(f"{out} is not empty. Choose another --out, or pass --overwrite.")
    draft = out / f".{uuid.uuid4().hex}.partial"
    draft.mkdir(parents=True)
    try:
        yield draft, out
        for path in draft.iterdir():
            os.replace(path, out / path.name)
    finally:
        shutil.rmtree(draft)
