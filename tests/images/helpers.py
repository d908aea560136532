"""Reading as the commands do, and what gets in the way of real images."""

import cv2
import numpy as np

from gmmtex.images.pictures import Demands, pixel_format_of, survey
from gmmtex.images.pixel_format import PixelFormat
from gmmtex.images.preparation import Preparation


def surveyed(sources, *, sketch=None, skip_bad=False, pixel_format=None, **preparation):
    demands = Demands(Preparation(**preparation), lambda pixels: [pixels], 2, skip_bad, pixel_format)
    named = [(getattr(source, "name", f"X[{i}]"), source) for i, source in enumerate(sources)]
    return survey(named, demands, n_jobs=1, sketch=sketch)


def picture_of(source, **preparation):
    [picture] = surveyed([source], **preparation).pictures
    return picture


def read(source, **preparation):
    return picture_of(source, **preparation).image(PixelFormat()).pixels


def read_as_set(sources):
    pictures = surveyed(sources).pictures
    return [picture.image(pixel_format_of(pictures)).pixels for picture in pictures]


def same(found, expected):
    return found.dtype == np.uint8 and np.array_equal(found, expected)


def with_bar(pixels, rows, background=0, ink=255):
    """A microscope's information bar below the image."""
    bar = np.full((rows, *pixels.shape[1:]), background, np.uint8)
    cv2.putText(
        bar, "15.0kV x500 WD 9.8mm SE2 " * 3, (3, rows // 2), 0, rows / 70, (ink,) * 3, 1, cv2.LINE_AA
    )
    bar[3 * rows // 4 : 3 * rows // 4 + 2, -pixels.shape[1] // 3 : -4] = ink
    return np.vstack([pixels, bar])


def with_border(pixels, width, value=0):
    return cv2.copyMakeBorder(pixels, *[width] * 4, cv2.BORDER_CONSTANT, value=(value,) * 3)


def with_corner(values, code):
    rows, columns = np.indices(values.shape[:2])
    spoilt = values.copy()
    spoilt[rows / len(values) + columns / values.shape[1] < 0.5] = code
    return spoilt


def with_hot_pixels(values, level):
    rng, spoilt = np.random.default_rng(0), values.copy()
    spoilt[rng.choice(len(values), 5, replace=False), rng.choice(values.shape[1], 5)] = level
    return spoilt


def as_jpeg(pixels, quality=85):
    return cv2.imdecode(cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, quality])[1], -1)
