"""What is done to every image before it is described, in training and in prediction alike."""

from typing import Annotated, Literal, Self

from pydantic import Field, NonNegativeInt, model_validator

from gmmtex.errors import InputError
from gmmtex.images.image import Box
from gmmtex.settings import Settings

Side = Annotated[int, Field(ge=1, le=10_000)]

Guess = Literal["borders", "corners", "codes", "hot-pixels"]


class Crop(Settings):
    """How many pixels to cut from each edge of the upright image."""

    top: NonNegativeInt = 0
    bottom: NonNegativeInt = 0
    left: NonNegativeInt = 0
    right: NonNegativeInt = 0

    def box(self, height: int, width: int) -> Box:
        if self.top + self.bottom >= height or self.left + self.right >= width:
            raise InputError(f"it has {width}×{height} pixels, and dataset.crop leaves none; crop less")
        return slice(self.top, height - self.bottom), slice(self.left, width - self.right)


class Preparation(Settings):
    """The steps apply in this order."""

    crop: Crop | None = None
    clean: bool | tuple[Guess, ...] = True
    """Whether to find and leave out borders, bars, transparent areas, no-data values and hot pixels.
    A list allows only those guesses, beside what the file itself marks."""
    scale: Annotated[float, Field(gt=0, le=16)] | None = None
    resize: tuple[Side, Side] | None = None

    @model_validator(mode="after")
    def _has_one_size(self) -> Self:
        if self.scale and self.resize:
            raise ValueError("give `scale` or `resize`, not both.")
        return self

    def allows(self, guess: Guess) -> bool:
        return self.clean if isinstance(self.clean, bool) else guess in self.clean

    def size(self, height: int, width: int) -> tuple[int, int]:
        """The width and height that an image of this shape is given."""
        scale = self.scale or 1
        return self.resize or (max(round(width * scale), 1), max(round(height * scale), 1))
