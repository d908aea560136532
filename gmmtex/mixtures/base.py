"""What the pipeline asks of a way to fit mixtures."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import ClassVar

from gmmtex.arrays import Arrays, Floats
from gmmtex.mixtures.batch import Mixtures
from gmmtex.settings import Settings

PointSets = Sequence[Floats] | Floats
"""Arrays (m, n), or one array (N, m, n)."""


class MixtureFit(Settings):
    """Fits one mixture to each set of points."""

    sample_size: ClassVar[int] = 0
    """How many training points `learn` wants; 0 for a fit that learns nothing."""

    def learn(self, sample: Floats, seed: int) -> Arrays:
        """What all mixtures share, from points (m, n) of training images only."""
        return {}

    @abstractmethod
    def fit(self, point_sets: PointSets, seeds: Sequence[int], learned: Arrays) -> tuple[Mixtures, int]:
        """One mixture per set of points (m, n), and the number of degenerate fits that were repaired.

        Sets may differ in m. A mixture depends on its own points and 32-bit seed, never on its batch.
        """
