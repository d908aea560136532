"""Pillow's images, and the formats that it reads for us."""

import io
from collections.abc import Iterator
from importlib import import_module

import cv2
import numpy as np
from PIL import ExifTags, Image, ImageOps

from gmmtex.errors import InputError
from gmmtex.images.page import TOO_MANY_PIXELS, Page, check_area, page_of

ANIMATED = "GIF", "PNG", "WEBP"  # the further frames of a phone's JPEG or HEIC are previews and depth maps


def pillow_pages(content: bytes, start: int, indices: bool) -> Iterator[Page]:
    if content[4:8] == b"ftyp":
        import_module("pillow_heif").register_heif_opener()
    try:
        image = Image.open(io.BytesIO(content))
    except Image.DecompressionBombError:
        raise InputError(TOO_MANY_PIXELS) from None
    check_area(image.height, image.width)
    # Pillow would cut the colours of these two formats to 8 bits.
    if image.format == "JPEG2000":
        yield page_of(import_module("imagecodecs").jpeg2k_decode(content))
    elif image.format == "PPM":
        bgr = cv2.imdecode(np.frombuffer(content, np.uint8), cv2.IMREAD_UNCHANGED)
        if bgr is None:
            raise OSError("the pixels are missing")
        yield page_of(np.atleast_3d(bgr)[..., ::-1])
    elif image.format in ANIMATED:
        for frame in range(start, getattr(image, "n_frames", 1)):
            image.seek(frame)
            yield pillow_page(image, indices)
    else:
        yield pillow_page(image, indices)


def pillow_page(image: Image.Image, indices: bool) -> Page:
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


def orientation_in(content: bytes) -> int | None:
    return Image.open(io.BytesIO(content)).getexif().get(ExifTags.Base.Orientation)
