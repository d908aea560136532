"""Files, arrays and Pillow images as pages: one picture, however it is stored, gives the same values."""

import io
import logging
import re
import struct
from collections.abc import Generator, Iterator
from pathlib import Path, PurePath
from typing import Any

import numpy as np

from gmmtex.errors import InputError
from gmmtex.images.page import Page, Values, check_area, page_of, upright
from gmmtex.limits import IMAGE_BYTES

Source = Any
"""A `Path`, a Pillow image or an array."""

SUFFIXES = re.compile(
    r"\.(avif|bmp|btf|gif|hei[cf]|j2k|jfif|jp2|jpe|jpe?g|lsm|p[bgnp]m|png|stk|svs|tiff?|webp)", re.IGNORECASE
)
UNREADABLE = "it is cut short, damaged or not an image; copy or export it again"
TIFF_SIGNATURES = b"II*\0", b"MM\0*", b"II+\0", b"MM\0+"
JPEG_DAMAGE = re.compile("premature|bad (Huffman|arithmetic) code|instead of RST", re.IGNORECASE)
PNG_PALETTE = 3

for _logger in map(logging.getLogger, ("imagecodecs", "tifffile")):
    _logger.setLevel(_logger.level or logging.CRITICAL)  # their remarks on odd tags would bury our messages


def is_image(path: PurePath) -> bool:
    return bool(SUFFIXES.fullmatch(path.suffix))


def read_pages(source: Source, *, start: int = 0, indices: bool = False) -> Generator[Page, None, None]:
    """The source's pages from `start` on, each decoded when it is asked for.

    With `indices`, a palette is not expanded, as label images need. An `InputError` says what is wrong with
    the source, without naming it.
    """
    try:
        if isinstance(source, Path):
            yield from _file_pages(source, start, indices)
        elif hasattr(source, "getexif"):
            from gmmtex.images.pillow import pillow_page

            yield pillow_page(source, indices)
        else:
            yield _array_page(source)
    except (InputError, MemoryError):
        raise
    except Exception as error:  # decoders raise all kinds of errors on damaged files
        raise InputError(UNREADABLE) from error


def _array_page(array: Any) -> Page:
    try:
        values = np.asarray(array)
    except ValueError:
        raise InputError("its rows differ in length; give numbers as (height, width)") from None
    channels_first = values.ndim == 3 and len(values) <= 4 < values.shape[2]
    if values.ndim not in (2, 3) or channels_first or not values.size or values.dtype.kind not in "buif":
        found = f"an array of {values.dtype} with the shape {values.shape}"
        raise InputError(f"it is {found}; give numbers as (height, width), or with the channels last")
    check_area(*values.shape[:2])
    return page_of(values, missing=np.ma.getmaskarray(array) if hasattr(array, "mask") else None)


def _file_pages(path: Path, start: int, indices: bool) -> Iterator[Page]:
    try:
        if path.stat().st_size > IMAGE_BYTES:
            raise InputError(f"it is larger than {IMAGE_BYTES // 10**9} GB; crop it or scale it down")
        with path.open("rb", buffering=0) if path.is_file() else io.BytesIO() as file:  # a pipe may never end
            signature = file.read(4)
            file.seek(0)
            content = b"" if signature in TIFF_SIGNATURES else file.read()
    except OSError as error:
        raise InputError(f"it cannot be opened ({error.strerror})") from None
    if signature in TIFF_SIGNATURES:
        from gmmtex.images.tiff import tiff_pages

        yield from tiff_pages(path, start, indices)
        return
    decode = {b"\x89P": _decode_png, b"\xff\xd8": _decode_jpeg}.get(signature[:2])
    if decode and (values := decode(content)) is not None:
        del content  # a large file need not stay in memory beside its pixels
        yield page_of(values, alpha=values.shape[2:] in ((2,), (4,)))
    else:
        from gmmtex.images.pillow import pillow_pages

        yield from pillow_pages(content, start, indices)


def _decode_png(content: bytes) -> Values | None:
    """At full depth, which Pillow cuts to 8 bits. Palettes and animations are left to it."""
    from imagecodecs import png_decode

    width, height, _, colours = struct.unpack_from(">IIBB", content, 16)
    check_area(height, width)
    if colours == PNG_PALETTE or content.find(b"acTL", 0, content.find(b"IDAT")) > 0:
        return None
    return _turned(png_decode(content), content, b"eXIf" in content)


def _decode_jpeg(content: bytes) -> Values | None:
    """Strictly, where Pillow would paint over damage. CMYK and harmless oddities are left to it."""
    try:
        from simplejpeg import decode_jpeg, decode_jpeg_header
    except ImportError:  # it has no wheels for the newest Python
        return None
    try:
        height, width, colours, _ = decode_jpeg_header(content)
        check_area(height, width)
        values = decode_jpeg(content, "GRAY" if colours == "Gray" else "RGB", strict=True)
    except ValueError as complaint:
        # Many cameras pad their files, so extra bytes show damage only with a run of zeros amid the data.
        data = content.rpartition(b"\xff\xda")[2].partition(b"\xff\xd9")[0].rstrip(b"\0")
        is_zeroed = "extraneous" in str(complaint) and bytes(8) in data
        if is_zeroed or JPEG_DAMAGE.search(str(complaint)) or isinstance(complaint, InputError):
            raise
        return None
    has_exif = b"Exif\0" in content[: content.find(b"\xff\xda")]
    return None if colours in ("CMYK", "YCCK") else _turned(values, content, has_exif)


def _turned(values: Values, content: bytes, has_exif: bool) -> Values:
    if not has_exif:
        return values
    from gmmtex.images.pillow import orientation_in

    return upright(values, orientation_in(content))
