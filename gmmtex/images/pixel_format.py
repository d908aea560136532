"""What a set of images shares, and a model keeps: the range of its values and its bands."""

import math
from collections import Counter
from collections.abc import Sequence
from typing import Self

import numpy as np

from gmmtex.arrays import Pixels
from gmmtex.errors import InputError, counted
from gmmtex.images.levels import UNIT_PEAK, Kind, Levels
from gmmtex.images.page import Values
from gmmtex.settings import Settings

Range = tuple[float, float]
"""The stored values that become 0 and 255. Values beyond them are kept."""

WHITES: dict[Kind, tuple[float, ...]] = {"words": (255, 4095, 65535), "reals": (1, 255, 4095, 65535)}
"""The usual values of white. Ranges are this coarse so that every split of a set learns the same one."""


class PixelFormat(Settings):
    """The defaults are the usual reading: 16 bits at full scale, and floats from 0 to 255 or from 0 to 1."""

    words: Range | None = (0, 65535)
    """The range of 16-bit images; None if the set has none, and each gets the range that suits it."""
    reals: Range | None = (0, 255)
    """Likewise for floats and for signed and 32-bit integers."""
    bands: int = 0
    """How many channels each hold a texture of their own; 0 for grey images and colour photographs."""
    merges_bands: bool = True
    """Whether the set's files are tagged as bands, so that reading one as RGB repeats the training."""

    @classmethod
    def learn(cls, images: Sequence[Levels]) -> Self:
        words, reals = ([image for image in images if image.kind == kind] for kind in ("words", "reals"))
        counts = Counter(image.channels for image in images if image.has_bands)
        is_banded = 2 * counts.total() > len(images)
        return cls(
            words=range_of(words) if words else None,
            reals=range_of(reals) if reals else None,
            bands=max(sorted(counts), key=counts.__getitem__) if is_banded else 0,
            merges_bands=2 * sum(image.tagged_as_bands for image in images) > len(images),
        )

    def would_garble(self, levels: Levels) -> bool:
        """Whether unrelated bands would be mixed as if they were colours, against what their file says."""
        return levels.tagged_as_bands and levels.are_unrelated and not (self.bands or self.merges_bands)

    def check(self, levels: Levels) -> None:
        """Grey stands for three equal channels, and a fourth channel beside a photograph's three is alpha."""
        if levels.channels not in {0: (1, 3, 4), 3: (1, 3)}.get(self.bands, (self.bands,)):
            expected = f"have {self.bands}" if self.bands else "are grey or RGB"
            found = counted(levels.channels, "channel")
            raise InputError(f"it has {found}, and the training images {expected}; give it the same")
        if self.would_garble(levels):
            raise InputError(
                f"it has {levels.channels} unrelated channels that the file says are not RGB, "
                "and the training images are grey or RGB; "
                "save one channel as a grey image, or train on images like it"
            )

    def pixels(self, values: Values, levels: Levels) -> Pixels:
        """An image's values on the scale of 0 to 255, in this format's channels."""
        self.check(levels)
        if self.bands and values.ndim == 2:
            values = np.dstack([values] * self.bands)
        elif not self.bands and levels.channels == 4:
            values = np.ascontiguousarray(values[..., :3])
        return values if levels.kind == "bytes" else rescaled(values, levels, self._range_for(levels))

    def _range_for(self, levels: Levels) -> Range:
        """The set's range, unless the image is plainly in other units."""
        shared = self.words if levels.kind == "words" else self.reals
        size = max(-levels.low, levels.high)
        if shared is None:
            return range_of([levels])
        if shared == (0, 255) and levels.kind == "reals" and 1e-3 < size <= UNIT_PEAK:
            return 0, 1
        ratio = size / max(map(abs, shared))
        if shared[0] == 0 and shared[1] in WHITES[levels.kind]:
            fits = ratio < 4 and (ratio > 1e-3 or levels.kind == "words")
        else:
            fits = 1e-4 < ratio < 100
        return shared if fits or not size else range_of([levels])


def range_of(images: Sequence[Levels]) -> Range:
    """A round range that holds nine in ten of these images, which are of one kind."""
    if len(steps := {image.step for image in images}) == 1 and (step := steps.pop()):
        return 0, round(255 * step)
    spared = len(images) // 10
    low = sorted(image.low for image in images)[spared]
    high = sorted(image.high for image in images)[-1 - spared]
    whites = WHITES[images[0].kind]
    if images[0].kind == "words":
        return 0, next(white for white in whites if high <= white)
    if low < -high / 4:
        return -_power_of_two(max(-low, high)), _power_of_two(max(-low, high))
    if 0 < 32 * (high - low) < low:  # slight relief on a high base, as in heights or kelvins
        width = _power_of_two(high - low)
        return low // width * width, (low // width + 2) * width
    return 0, next((white for white in whites if white / 16 < high <= UNIT_PEAK * white), _power_of_two(high))


def rescaled(values: Values, levels: Levels, limits: Range) -> Pixels:
    """`values`, which are held as `levels` says, with the stored values `limits` at 0 and 255."""
    step = levels.step or 1
    low, level = limits[0] / step, (limits[1] - limits[0]) / 255 / step
    if values.dtype == np.uint8 and low == 0 and math.isclose(level, 1):
        return values
    scaled = np.subtract(values, low, dtype=np.result_type(values, np.float32))
    scaled /= level
    return scaled.clip(-1e6, 1e6, out=scaled).astype(np.float32, copy=False)


def _power_of_two(value: float) -> float:
    return 2.0 ** math.ceil(math.log2(value)) if value > 0 else 1.0
