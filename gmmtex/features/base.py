"""What the encoder asks of features."""

from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Self

from gmmtex.arrays import Pixels
from gmmtex.features.maps import FeatureMap
from gmmtex.mixtures.base import MixtureFit
from gmmtex.settings import Settings


class Features(Settings):
    """Turns pixels into feature maps: one for each view and scale.

    Views describe the same pixels in different ways, and each gets its own mixtures. The first is the main
    one. A subclass gives `describe`, and its fields are its settings.
    """

    @property
    def views(self) -> tuple[str, ...]:
        """The views' names."""
        return ("features",)

    @property
    def main_views(self) -> tuple[str, ...]:
        """Those that describe an image well when there are no labels to weigh the others by."""
        return self.views[:1]

    @property
    def network_views(self) -> tuple[str, ...]:
        """Those whose dense maps come from a network, and so are worth keeping in the cache."""
        return ()

    @property
    def smallest_side(self) -> int:
        """The least height and width of a region, in pixels."""
        return 1

    @abstractmethod
    def describe(self, pixels: Pixels, views: Sequence[str]) -> dict[str, list[FeatureMap]]:
        """For each view asked for, a map for each of its scales."""

    def describe_each(
        self, images: Iterable[Pixels], views: Sequence[str]
    ) -> Iterator[dict[str, list[FeatureMap]]]:
        """`describe` for one image after another. Features that work in batches read ahead."""
        return (self.describe(pixels, views) for pixels in images)

    def fit_for(self, view: str) -> MixtureFit | None:
        """A fit that learns nothing, for a view that the config's mixtures do not suit."""
        return None

    @property
    def identity(self) -> str:
        """A digest of whatever decides the descriptors beside the settings, such as a network's weights."""
        return ""

    def for_bands(self, bands: int) -> Self:
        """These features for images in which so many channels hold textures of their own."""
        return self

    @property
    def reference_images(self) -> Callable[[], list[Pixels]] | None:
        """Makes images that cover what these features see. Anchors then come from those, not the user's."""
        return None
