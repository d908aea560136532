"""A user's own features, given as a function."""

from collections.abc import Callable, Sequence

from numpy.typing import ArrayLike

from gmmtex.arrays import Pixels
from gmmtex.errors import InputError
from gmmtex.features.base import Features
from gmmtex.features.maps import FeatureMap, Grid
from gmmtex.mixtures.checks import real_array


class FeatureFunction(Features):
    """`function(pixels)` gives descriptors: (rows, columns, n), spread evenly over the image, or (m, n)."""

    function: Callable[[Pixels], ArrayLike]

    def describe(self, pixels: Pixels, views: Sequence[str]) -> dict[str, list[FeatureMap]]:
        found = real_array("descriptors", self.function(pixels.copy()))
        if found.ndim not in (2, 3) or not found.size:
            raise InputError(
                f"features: the function returned the shape {found.shape}. "
                "It must return descriptors as (rows, columns, n) or (m, n)."
            )
        grid = Grid.even(pixels.shape, found.shape[:2]) if found.ndim == 3 else None
        return {view: [FeatureMap(found, grid)] for view in views}
