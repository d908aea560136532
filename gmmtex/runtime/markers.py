"""Knowing gmmtex's own output: a hidden marker in each output folder lists its files, with their digests."""

import hashlib
import json
import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

MARKER = ".gmmtex-output.json"
DRAFT = re.compile(r"\.[0-9a-f]{32}\.partial")

_UNMARKED_FILES = re.compile(
    r"(splits|descriptors|mixtures|embedding|distances)(-[\w-]+)?\.npz|(compare|table1)\.md|ipe\.csv"
)


def read_marker(folder: Path) -> dict[str, str]:
    """The digest of each file written to `folder`, by its path below it. A damaged marker shows nothing."""
    try:
        return dict(json.loads((folder / MARKER).read_bytes()))
    except (OSError, ValueError, TypeError, RecursionError):
        return {}


def file_digest(path: Path) -> str:
    """The digest of a regular file. Anything else has none that a marker could hold."""
    if path.is_symlink() or not path.is_file():
        return ""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def files_below(folder: Path, name: str) -> Iterator[str]:
    """The paths below `folder` of the file `name`, or of the files in that folder. No link is followed."""
    path = folder / name
    if path.is_dir() and not path.is_symlink():
        for child in sorted(path.iterdir()):
            yield from files_below(folder, f"{name}/{child.name}")
    elif os.path.lexists(path):
        yield name


def opening_of(path: Path, size: int = 512) -> bytes:
    if not path.is_file():
        return b""
    with path.open("rb") as file:
        return file.read(size)


def unmarked_output(folder: Path, names: list[str], marked: Iterable[str]) -> set[str]:
    """Which of the `names` in `folder` look like the output of release 0.1.0, which wrote no marker.

    That is enough to pass them over or move them aside, and never to delete them.
    """
    names = list(set(names) - {file.partition("/")[0] for file in marked})
    found = {name for name in names if _UNMARKED_FILES.fullmatch(name)}
    for page in {"report.html", "similar.html"}.intersection(names):
        if " · gmmtex</title>".encode() in opening_of(folder / page, 1024):
            found.add(page)
    if "splits.npz" in found:
        found |= {
            name for name in ("quadrants", "whole") if any(folder.glob(f"{name}/*/*-image0-region0.png"))
        }
    if "report.html" in found and (folder / "images/brick/brick-area-1").is_dir():  # the demo
        found |= {"images", "paper"}
    for stem in "compare", "table1":
        if f"{stem}.md" in found:
            found.add(f"{stem}.png")
    if "summary.md" in names and {"ipe.csv", "likelihood.csv", "scores.csv"}.intersection(names):
        found |= {"summary.md", *(f"{plot}.png" for plot in ("fits", "ipe", "densities", "samples", "codes"))}
    return found.intersection(names)
