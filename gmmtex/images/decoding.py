"""One picture, however it is stored, becomes the same pixels."""

import hashlib
import io
import logging
from contextlib import suppress
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import ArrayLike
from PIL import Image, UnidentifiedImageError

from gmmtex.arrays import Pixels
from gmmtex.errors import InputError
from gmmtex.limits import IMAGE_BYTES, IMAGE_PIXELS

logger = logging.getLogger(__name__)

TOO_MANY_PIXELS = f"it has more than {IMAGE_PIXELS // 10**6} megapixels; crop it or scale it down"
UNREADABLE = "it is cut short, damaged or not an image; copy or export it again"
UNIT_SCALE_PEAK = 1.5  # filters overshoot 1 a little, and a picture this dark on the 0–255 scale is black
BITS, PHOTOMETRIC, PLANAR = 258, 262, 284  # TIFF tags


def read_image(path: Path) -> Pixels:
    """The file's pixels, upright and at full depth. An `InputError` says what is wrong with it."""
    try:
        if path.stat().st_size > IMAGE_BYTES:
            raise InputError(f"it is larger than {IMAGE_BYTES // 10**9} GB; crop it or scale it down")
        content = path.read_bytes() if path.is_file() else b""  # a pipe or a device might never end
    except OSError as error:
        raise InputError(f"it cannot be opened ({error.strerror})") from None
    try:
        _check_header(content, path)
        decoded = cv2.imdecode(np.frombuffer(content, np.uint8), cv2.IMREAD_ANYDEPTH | cv2.IMREAD_ANYCOLOR)
    except InputError:
        raise
    except Image.DecompressionBombError:
        raise InputError(TOO_MANY_PIXELS) from None
    except (OSError, ValueError, SyntaxError, cv2.error) as error:
        raise InputError(TOO_MANY_PIXELS if "MAX_IMAGE_PIXELS" in str(error) else UNREADABLE) from None
    if decoded is None:
        raise InputError(UNREADABLE)
    return as_pixels(decoded[..., 2::-1] if decoded.ndim == 3 else decoded, str(path))


def _check_header(content: bytes, path: Path) -> None:
    """What OpenCV would pass over in silence. Pillow knows no double or colour float TIFF."""
    with suppress(UnidentifiedImageError), Image.open(io.BytesIO(content)) as image:
        if image.width * image.height > IMAGE_PIXELS:
            raise InputError(TOO_MANY_PIXELS)
        tags = getattr(image, "tag_v2", {})
        planar = tags.get(PLANAR) == 2 and len(image.getbands()) > 1
        if max(tags.get(BITS, [8])) > 8 and (planar or tags.get(PHOTOMETRIC) == 0):
            raise InputError("it is a 16-bit TIFF stored by channel or with white as zero; save it as PNG")
        if image.has_transparency_data:
            _warn_if_transparent(np.asarray(image.convert("RGBA").getchannel("A")), str(path))


def as_pixels(array: ArrayLike, name: str) -> Pixels:
    """Grey, grey and alpha, RGB or RGBA as `Pixels`: grey if it has no colour, uint8 if that loses nothing.

    16-bit values are divided by 257. Floats run from 0 to 1, or from 0 to 255 if any is above 1.5.
    """
    pixels = np.asarray(array)
    pixels = pixels[..., None] if pixels.ndim == 2 else pixels
    if (
        pixels.ndim != 3
        or not 1 <= pixels.shape[2] <= 4
        or not pixels.size
        or pixels.dtype.kind not in "buif"
    ):
        found = f"an array of {pixels.dtype} with the shape {np.shape(array)}"
        raise InputError(f"it is {found}; give numbers as (height, width), or with 1 to 4 channels last")
    if pixels.shape[0] * pixels.shape[1] > IMAGE_PIXELS:
        raise InputError(TOO_MANY_PIXELS)
    if pixels.shape[2] in (2, 4):
        _warn_if_transparent(_on_byte_scale(pixels[..., -1]), name)
        pixels = pixels[..., :-1]
    if _is_grey(pixels[:1]) and _is_grey(pixels):  # one row settles most colour images
        pixels = pixels[..., 0]
    return np.ascontiguousarray(_on_byte_scale(pixels))


def _is_grey(pixels: Pixels) -> bool:
    return all(np.array_equal(pixels[..., 0], pixels[..., c]) for c in range(1, pixels.shape[2]))


def _on_byte_scale(pixels: Pixels) -> Pixels:
    if pixels.dtype == np.uint8:
        return pixels
    low, high = float(pixels.min()), float(pixels.max())
    if not -1e9 < low <= high < 1e9:
        raise InputError("it holds NaN, infinite or enormous values; fill or rescale them")
    values = pixels.astype(np.float32)
    if pixels.dtype.kind == "u" and pixels.itemsize == 2:
        values /= 257
    elif pixels.dtype.kind in "bf" and max(high, -low) <= UNIT_SCALE_PEAK:
        values *= 255
    rounded = np.rint(values).clip(0, 255).astype(np.uint8)
    return rounded if np.abs(values - rounded).max() < 1e-3 else values


def _warn_if_transparent(alpha: Pixels, name: str) -> None:
    if alpha.min() < 255:
        logger.warning("%s has transparent pixels. Their stored colours are used as if opaque.", name)


def digest_of(pixels: Pixels) -> str:
    """A picture's identity, which its file's name and format do not change."""
    digest = hashlib.sha256(f"{pixels.shape}{pixels.dtype}".encode())
    digest.update(pixels.data)
    return digest.hexdigest()


def resized(pixels: Pixels, size: tuple[int, int] | None) -> Pixels:
    """The pixels at `size`, (width, height); unchanged without one."""
    if size is None or pixels.shape[1::-1] == size:
        return pixels
    shrinking = pixels.shape[0] * pixels.shape[1] > size[0] * size[1]
    return cv2.resize(pixels, size, interpolation=cv2.INTER_AREA if shrinking else cv2.INTER_LINEAR)


def encode(pixels: Pixels, suffix: str) -> bytes:
    """An image file's content, in 8 bits."""
    bgr = pixels[..., ::-1] if pixels.ndim == 3 else pixels
    return cv2.imencode(suffix, np.rint(bgr).clip(0, 255).astype(np.uint8))[1].tobytes()
