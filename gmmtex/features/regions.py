"""The parts of an image that each get their own mixture."""

from collections.abc import Callable

from gmmtex.arrays import Pixels


def whole(pixels: Pixels) -> list[Pixels]:
    return [pixels]


def quadrants(pixels: Pixels) -> list[Pixels]:
    """Top left, top right, bottom left, bottom right. An odd last row or column is left out."""
    height, width = pixels.shape[0] // 2, pixels.shape[1] // 2
    return [pixels[top : top + height, left : left + width] for top in (0, height) for left in (0, width)]


REGIONS: dict[str, Callable[[Pixels], list[Pixels]]] = {"whole": whole, "quadrants": quadrants}
