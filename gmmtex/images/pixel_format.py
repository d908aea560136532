"""What a set of images shares, and a model keeps: the range of its values and its bands."""

from gmmtex.settings import Settings


class PixelFormat(Settings):
    bands: int = 0
    """How many channels each hold a texture of their own; 0 for grey images and colour photographs."""
