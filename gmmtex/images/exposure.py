"""The values that training images spanned, for a model that reads brightness and meets other units."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from gmmtex.arrays import Pixels
from gmmtex.images.image import Image
from gmmtex.images.levels import sample_of
from gmmtex.images.pictures import Picture
from gmmtex.images.pixel_format import PixelFormat

logger = logging.getLogger(__name__)

SAMPLED_PICTURES = 32


@dataclass(frozen=True)
class Exposure:
    low: float
    high: float
    kinds: list[str]
    """How the images' numbers were stored."""

    @classmethod
    def of(cls, pictures: Sequence[Picture], pixel_format: PixelFormat) -> Self:
        some = pictures[:: len(pictures) // SAMPLED_PICTURES + 1]
        samples = [sample_of(picture.image(pixel_format).pixels, 64).flatten() for picture in some]
        return cls(*_span(np.concatenate(samples)), sorted({_kind(picture) for picture in pictures}))

    def matched(self, picture: Picture, image: Image) -> Image:
        """The image, stretched onto these values if it is plainly on another scale.

        That is one wholly beyond them; or, stored in another way, one mostly beyond them or far narrower.
        """
        low, high = _span(sample_of(image.pixels, 64))
        shared = min(high, self.high) - max(low, self.low)
        is_unlike = 2 * shared < max(high - low, self.high - self.low) and _kind(picture) not in self.kinds
        if low == high or not (shared < 0 or is_unlike):
            return image
        logger.warning("%s has other values than the training images, and is scaled to theirs.", picture.name)
        gain = np.float32((self.high - self.low) / (high - low))
        return replace(image, pixels=(image.pixels - np.float32(low)) * gain + np.float32(self.low))


def _span(values: Pixels) -> tuple[float, float]:
    low, high = np.percentile(values, [1, 99])
    return float(low), float(high)


def _kind(picture: Picture) -> str:
    """An 8-bit picture is the same in any container."""
    return "bytes" if picture.levels.step else picture.levels.kind
