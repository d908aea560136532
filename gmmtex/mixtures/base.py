"""What the pipeline asks of a way to fit mixtures."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import ClassVar

from gmmtex.arrays import Arrays, Floats
from gmmtex.mixtures.batch import Mixtures
from gmmtex.settings import Settings

PointSets = Sequence[Floats] | Floats
"""Arrays (m, n), or one array (N, m, n)."""
Weights = Sequence[Floats | None] | None
"""For each set, a weight ≥ 0 for each point; or None if they count alike."""


class MixtureFit(Settings):
    """Fits one mixture to each set of points."""

    sample_size: ClassVar[int] = 0
    """How many training points `learn` wants; 0 for a fit that learns nothing."""

    measure_settings: ClassVar[dict[str, str]] = {}
    """The measure's defaults that suit its mixtures."""

    def for_pairing(self) -> "MixtureFit":
        """The fit to use with a measure that compares component k only with component k."""
        return self

    def seed_in(self, run_seed: int) -> int:
        """The seed from which the sets' seeds are derived, in a run that has `run_seed`."""
        return run_seed

    def learn(self, sample: Floats, seed: int) -> Arrays:
        """What all mixtures share, from points (m, n) of training images only."""
        return {}

    @abstractmethod
    def fit(
        self,
        point_sets: PointSets,
        seeds: Sequence[int],
        learned: Arrays,
        weights: Weights = None,
    ) -> tuple[Mixtures, int]:
        """One mixture per set of points (m, n), and the number of degenerate fits that were repaired.

        Sets may differ in m. A mixture depends on its own points and 32-bit seed, never on its batch.
        """
