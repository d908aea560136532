"""What the pipeline asks of a way to describe a region."""

from abc import abstractmethod
from collections.abc import Sequence

from gmmtex.arrays import Floats, Pixels
from gmmtex.settings import Settings


class Features(Settings):
    """Turns a region into sets of descriptors: one set for each view and zoom.

    Views describe the same pixels in different ways; each gets its own mixtures and distances.
    Zooms are rescaled copies, which the rest of the pipeline treats as further regions of the image.
    """

    @property
    @abstractmethod
    def views(self) -> tuple[str, ...]:
        """The views' names."""

    @property
    def n_zooms(self) -> int:
        """How many sets of descriptors each view has."""
        return 1

    @property
    @abstractmethod
    def smallest_side(self) -> int:
        """The least height and width of a region, in pixels."""

    @abstractmethod
    def describe(self, region: Pixels, views: Sequence[str]) -> dict[str, list[Floats]]:
        """For each view asked for, one array of descriptors (m, n) per zoom."""
