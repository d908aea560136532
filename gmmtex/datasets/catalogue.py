"""The public data sets: who made them, their classes, and where to get them."""

import logging
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from gmmtex.errors import listed

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Remote:
    url: str
    checksum: str

    @property
    def name(self) -> str:
        return self.url.rsplit("/", 1)[1]


@dataclass(frozen=True)
class Archive(Remote):
    classes: tuple[str, ...]
    """The classes that it may hold."""


@dataclass(frozen=True)
class Mirror:
    """A second source, which has the images one by one."""

    url: str
    digests: Path
    """Each image's SHA-256 and its path below `url`, which starts with its class's name."""

    def images_of(self, name: str) -> list[Remote]:
        lines = (line.split() for line in self.digests.read_text(encoding="ascii").splitlines())
        return [
            Remote(f"{self.url}/{path}", f"sha256:{digest}")
            for digest, path in lines
            if path.startswith(name)
        ]


@dataclass(frozen=True)
class PublicSet:
    title: str
    credit: str
    classes: tuple[str, ...]
    images_per_class: int
    archives: tuple[Archive, ...]
    mirror: Mirror | None = None

    def check_sizes(self, classes: Sequence[str], sizes: Sequence[int]) -> None:
        """Warn if a copy's classes have more or fewer images than the published ones."""
        pairs = zip(classes, sizes, strict=True)
        if odd := [f"{name} has {size}" for name, size in pairs if size != self.images_per_class]:
            message = "%s has %d images per class, but in this copy %s. Results will differ from ours."
            logger.warning(message, self.title, self.images_per_class, listed(odd))


_KTH = "aluminium_foil brown_bread corduroy cotton cracker linen orange_peel sandpaper sponge styrofoam"
_KTH_CLASSES = tuple(_KTH.split())
_KTH_ARCHIVE = Archive(
    "https://www.csc.kth.se/cvap/databases/kth-tips/kth_tips_grey_200x200.tar",
    "sha1:6ea7564ef80bc886c1f75a7daaf3f3062d19cafb",
    _KTH_CLASSES,
)

_UIUC = """bark1 bark2 bark3 wood1 wood2 wood3 water granite marble floor1 floor2 pebbles wall brick1 brick2
    glass1 glass2 carpet1 carpet2 upholstery wallpaper fur knit corduroy plaid"""
_UIUC_CLASSES = tuple(f"T{number:02}_{name}" for number, name in enumerate(_UIUC.split(), 1))
_UIUC_SITE = (
    "https://web.archive.org/web/20070829035029/http://www-cvr.ai.uiuc.edu/ponce_grp/data/texture_database"
)
_UIUC_ARCHIVES = tuple(
    Archive(
        f"{_UIUC_SITE}/T{start + 1:02}-T{start + 5:02}.zip", f"sha1:{sha1}", _UIUC_CLASSES[start : start + 5]
    )
    for start, sha1 in {
        0: "c0761b76080a9a9200b4a6894e05fabaca1fb280",
        5: "a83dfd0af0a3edd5d144f7cdd2e6e93eb75c2c4a",
        10: "aa9879721b40364f7a69e589937afd0848612a0e",
        15: "fc0d89efe370ee36605336bd112dae8503004dad",
        20: "f9c2b8afeaa7a5d56e7d135a0a05bd34f818428a",
    }.items()
)

_UMD_CLASSES = tuple(map(str, range(1, 26)))
_UMD_SITE = "http://users.umiacs.umd.edu/~fer/High-resolution-data-base"
# Which archive holds which class is not published, so the second is fetched only if a class is still missing.
_UMD_ARCHIVES = (
    Archive(f"{_UMD_SITE}/textures-1.zip", "md5:818b5b13035374cffd4db604e718ddbf", _UMD_CLASSES),
    Archive(f"{_UMD_SITE}/textures-2.zip", "md5:e9853d0f7eaa9e57c4756e9017d0cbc9", _UMD_CLASSES),
)

_GITHUB, _DIGESTS = "https://raw.githubusercontent.com", Path(__file__).with_name("digests")
_KTH_MIRROR = Mirror(
    f"{_GITHUB}/LeoHaoVIP/Texture-Classification-Based-on-Filter-Banks"
    "/b0d511c64d4777e10c3ec63d36a3671d7f1c7a45/KTH_TIPS_GRAY",
    _DIGESTS / "kth-tips.sha256",
)
_UIUC_MIRROR = Mirror(
    f"{_GITHUB}/mateomarin97/IBIO4680/0b541dbd8be8770924703ee30e7289812c667b10/05-Textons/Answer/Code/Data",
    _DIGESTS / "uiuc.sha256",
)

CATALOGUE = {
    "kth-tips": PublicSet(
        "KTH-TIPS", "Fritz, Hayman, Caputo and Eklundh, 2004", _KTH_CLASSES, 81, (_KTH_ARCHIVE,), _KTH_MIRROR
    ),
    "uiuc": PublicSet(
        "UIUC", "Lazebnik, Schmid and Ponce, 2005", _UIUC_CLASSES, 40, _UIUC_ARCHIVES, _UIUC_MIRROR
    ),
    "umd": PublicSet("UMD", "Xu, Ji and Fermüller, 2009", _UMD_CLASSES, 40, _UMD_ARCHIVES),
}


def folder_of(name: str) -> Path:
    """Where a public set's class folders live."""
    return Path(os.environ.get("GMMTEX_DATA") or "data").expanduser() / name
