"""Files, arrays and Pillow images as pages: one picture, however it is stored, gives the same values."""

import io
import re
from collections.abc import Callable, Generator, Iterator
from importlib import import_module
from pathlib import Path, PurePath

import cv2
import numpy as np
from numpy.typing import ArrayLike
from PIL import ExifTags, Image, ImageOps

from gmmtex.errors import InputError
from gmmtex.images.page import TOO_MANY_PIXELS, Page, Values, check_area, page_of, upright
from gmmtex.limits import IMAGE_BYTES

Source = Path | ArrayLike | Image.Image

SUFFIXES = re.compile(
    r"\.(avif|bmp|btf|gif|hei[cf]|j2k|jfif|jp2|jpe|jpe?g|lsm|p[bgnp]m|png|stk|svs|tiff?|webp)", re.IGNORECASE
)
UNREADABLE = "it is cut short, damaged or not an image; copy or export it again"
TIFF_SIGNATURES = b"II*\0", b"MM\0*", b"II+\0", b"MM\0+"
ANIMATED = "GIF", "PNG", "WEBP"  # the further frames of a phone's JPEG or HEIC are previews and depth maps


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
        elif isinstance(source, Image.Image):
            yield _pillow_page(source, indices)
        else:
            yield _array_page(source)
    except (InputError, MemoryError):
        raise
    except Image.DecompressionBombError:
        raise InputError(TOO_MANY_PIXELS) from None
    except Exception as error:  # decoders raise all kinds of errors on damaged files
        raise InputError(UNREADABLE) from error


def _array_page(array: ArrayLike) -> Page:
    try:
        values = np.asarray(array)
    except ValueError:
        raise InputError("its rows differ in length; give numbers as (height, width)") from None
    channels_first = values.ndim == 3 and len(values) <= 4 < values.shape[2]
    if values.ndim not in (2, 3) or channels_first or not values.size or values.dtype.kind not in "buif":
        found = f"an array of {values.dtype} with the shape {values.shape}"
        raise InputError(f"it is {found}; give numbers as (height, width), or with the channels last")
    check_area(*values.shape[:2])
    return page_of(values, missing=np.ma.getmaskarray(array) if np.ma.isMaskedArray(array) else None)


def _file_pages(path: Path, start: int, indices: bool) -> Iterator[Page]:
    try:
        if path.stat().st_size > IMAGE_BYTES:
            raise InputError(f"it is larger than {IMAGE_BYTES // 10**9} GB; crop it or scale it down")
        with path.open("rb") if path.is_file() else io.BytesIO() as file:  # a pipe might never end
            signature = file.read(4)
            content = b"" if signature in TIFF_SIGNATURES else signature + file.read()
    except OSError as error:
        raise InputError(f"it cannot be opened ({error.strerror})") from None
    if signature in TIFF_SIGNATURES:
        from gmmtex.images.tiff import tiff_pages

        yield from tiff_pages(path, start, indices)
        return
    if content[4:8] == b"ftyp":
        import_module("pillow_heif").register_heif_opener()
    with Image.open(io.BytesIO(content)) as image:
        check_area(image.height, image.width)
        frames = getattr(image, "n_frames", 1) if image.format in ANIMATED else 1
        decode = DECODERS.get(image.format or "") if frames == 1 and image.mode not in ("P", "CMYK") else None
        if decode and (values := decode(content, image)) is not None:
            orientation = image.getexif().get(ExifTags.Base.Orientation) if "exif" in image.info else None
            yield page_of(upright(values, orientation), alpha=values.shape[2:] in ((2,), (4,)))
            return
        for frame in range(start, frames):
            if frames > 1:
                image.seek(frame)
            yield _pillow_page(image, indices)


def _pillow_page(image: Image.Image, indices: bool) -> Page:
    check_area(image.height, image.width)
    image.load()  # which turns a TIFF upright, and says so
    if image.getexif().get(ExifTags.Base.Orientation, 1) != 1:
        image = ImageOps.exif_transpose(image)
    if indices and image.mode == "P":
        return Page(np.asarray(image), palette=np.array(image.getpalette(), np.uint8).reshape(-1, 3))
    if image.mode[0] in "IF":
        return page_of(np.asarray(image))
    mode = "RGBA" if image.has_transparency_data else "L" if image.mode in ("1", "L") else "RGB"
    return page_of(np.asarray(image if image.mode == mode else image.convert(mode)), alpha=mode == "RGBA")


def _decode_jpeg(content: bytes, image: Image.Image) -> Values | None:
    """Strictly, where Pillow would paint over damage. None leaves the file to Pillow."""
    try:
        import simplejpeg
    except ImportError:  # it has no wheels for the newest Python
        return None
    try:
        return simplejpeg.decode_jpeg(content, "GRAY" if image.mode == "L" else "RGB", strict=True)
    except ValueError as complaint:
        if "extraneous" in str(complaint):  # many cameras pad their files, so it takes zeros amid the data
            if bytes(8) in content.rpartition(b"\xff\xda")[2].partition(b"\xff\xd9")[0].rstrip(b"\0"):
                raise
        elif re.search("Corrupt|Premature", str(complaint)):
            raise
        return None


def _decode_netpbm(content: bytes, _: Image.Image) -> Values | None:
    bgr = cv2.imdecode(np.frombuffer(content, np.uint8), cv2.IMREAD_UNCHANGED)
    return None if bgr is None else np.atleast_3d(bgr)[..., ::-1]


DECODERS: dict[str, Callable[[bytes, Image.Image], Values | None]] = {
    "JPEG": _decode_jpeg,
    "MPO": _decode_jpeg,
    # Pillow would cut the colours of these three to 8 bits.
    "PNG": lambda content, _: import_module("imagecodecs").png_decode(content),
    "JPEG2000": lambda content, _: import_module("imagecodecs").jpeg2k_decode(content),
    "PPM": _decode_netpbm,
}
