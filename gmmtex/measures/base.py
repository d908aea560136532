"""What the pipeline and `pairwise` ask of a measure."""

from abc import abstractmethod
from typing import ClassVar

from gmmtex.arrays import Arrays, Floats
from gmmtex.mixtures.batch import Mixtures
from gmmtex.settings import Settings


class Measure(Settings):
    """A measure in two steps: work done once per mixture, then work done once per pair."""

    learns: ClassVar[bool] = False
    """Whether `learn` must see training mixtures first."""

    same_components: ClassVar[bool] = False
    """Whether both sides must have the same number of components."""

    @property
    def is_symmetric(self) -> bool:
        """Whether d(a, b) = d(b, a), so that half of a square matrix gives the rest."""
        return True

    def learn(self, training: Mixtures) -> Arrays:
        """What the measure takes from training mixtures."""
        return {}

    @abstractmethod
    def embed(self, mixtures: Mixtures, learned: Arrays) -> Arrays:
        """Arrays with one row per mixture. A row depends on its own mixture, never on its batch."""

    @abstractmethod
    def between(self, a: Arrays, b: Arrays) -> Floats:
        """The measure from each row of `a` to each row of `b`, (N, M), on one thread."""
