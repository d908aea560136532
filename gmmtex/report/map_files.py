"""The files of `predict --maps`: their names, and how each kind of map is stored."""

import os
import re
from collections.abc import Sequence
from itertools import chain, count
from pathlib import Path

from gmmtex.arrays import Pixels
from gmmtex.images.pictures import Picture

LONGEST_STEM = 200
"""In bytes. It leaves room for an ending within the 255 that file systems allow."""


class MapFolder:
    """Where the maps of these image files go."""

    def __init__(self, folder: Path, files: Sequence[Path]) -> None:
        stems = zip(files, map_stems(files), strict=True)
        self._stems = {file.absolute(): folder.absolute() / stem for file, stem in stems}

    def write(self, picture: Picture, ending: str, values: Pixels, palette: Pixels | None = None) -> None:
        """Write `<image>_<ending>`, such as `a_heat.tif`, or `a_heat_page2.tif` for a page of a stack."""
        stem, kind = self._stems[Path(str(picture.source))], Path(ending)
        page = "" if picture.page is None else f"_page{picture.page + 1}"
        write_map(stem.with_name(f"{stem.name}_{kind.stem}{page}{kind.suffix}"), values, palette)


def map_stems(files: Sequence[Path]) -> list[Path]:
    """A relative path without a suffix for each file, which repeats the folders that the files differ in.

    No two are the same, even where the file system ignores case, and none leads out of its folder.
    """
    paths = [Path(os.path.abspath(file)) for file in files]  # noqa: PTH100 - links keep their own names
    shared = len(os.path.commonprefix([path.parent.parts for path in paths]))  # noqa: RUF071 - of parts
    stems, taken = [], set()
    for path in paths:
        folder = Path(*(re.sub(r"[:\\/]", "", part) for part in path.parent.parts[shared:]))
        name = os.fsencode(path.stem)[:LONGEST_STEM].decode(errors="ignore").lstrip(".") or "image"
        endings = chain(["", path.suffix.replace(".", "_")], (f"_{number}" for number in count(2)))
        stems.append(next(s for end in endings if str(s := folder / (name + end)).casefold() not in taken))
        taken.add(str(stems[-1]).casefold())
    return stems


def write_map(path: Path, values: Pixels, palette: Pixels | None = None) -> None:
    """Floats or a stack (n, height, width) as TIFF, and the rest through Pillow.

    With a `palette` (colours, 3), the values are kept as they are and viewers show them in colour.
    """
    import PIL.Image
    import tifffile

    path.parent.mkdir(parents=True, exist_ok=True)
    if path.suffix == ".tif":
        tifffile.imwrite(path, values, photometric="minisblack")
        return
    picture = PIL.Image.fromarray(values)
    if palette is not None:
        picture.putpalette(palette.tobytes())
    picture.save(path, compress_level=1, quality=90)
