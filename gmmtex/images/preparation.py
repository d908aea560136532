"""What is done to every image before it is described, in training and in prediction alike."""

from typing import Annotated

from pydantic import Field

from gmmtex.settings import Settings

Side = Annotated[int, Field(ge=1, le=10_000)]


class Preparation(Settings):
    resize: tuple[Side, Side] | None = None
