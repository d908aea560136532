"""The files of `predict --maps`: their names, and how each kind of map is stored."""

import os
import re
from collections.abc import Sequence
from itertools import chain, count
from pathlib import Path

import PIL.Image

from gmmtex.arrays import Pixels

LONGEST_STEM = 200
"""In bytes. It leaves room for an ending within the 255 that file systems allow."""


def map_stems(sources: Sequence[tuple[Path, int | None]]) -> list[Path]:
    """A relative path without a suffix for each file and page, which repeats the folders that they differ in.

    No two are the same, even where the file system ignores case, and none leads out of its folder.
    """
    paths = [Path(os.path.abspath(path)) for path, _ in sources]  # noqa: PTH100 - links keep their own names
    shared = len(os.path.commonprefix([path.parent.parts for path in paths]))  # noqa: RUF071 - of parts
    stems, taken = [], set()
    for path, (_, page) in zip(paths, sources, strict=True):
        folder = Path(*(re.sub(r"[:\\/]", "", part) for part in path.parent.parts[shared:]))
        name = os.fsencode(path.stem)[:LONGEST_STEM].decode(errors="ignore")
        name += "" if page is None else f"_page{page + 1}"
        endings = chain(["", path.suffix.replace(".", "_")], (f"_{number}" for number in count(2)))
        stems.append(next(s for end in endings if str(s := folder / (name + end)).casefold() not in taken))
        taken.add(str(stems[-1]).casefold())
    return stems


def write_map(stem: Path, ending: str, values: Pixels, palette: Pixels | None = None) -> None:
    """Write `<stem>_<ending>`: floats or a stack (n, height, width) as TIFF, and the rest through Pillow.

    With a `palette` (colours, 3), the values are kept as they are and viewers show them in colour.
    """
    path = stem.with_name(f"{stem.name}_{ending}")
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.suffix == ".tif":
        import tifffile

        tifffile.imwrite(path, values, photometric="minisblack")
        return
    picture = PIL.Image.fromarray(values)
    if palette is not None:
        picture.putpalette(palette.tobytes())
    picture.save(path, compress_level=1, quality=90)
