"""What the pipeline and `pairwise` ask of a measure."""

from abc import abstractmethod
from typing import ClassVar, Protocol

import numpy as np

from gmmtex.arrays import Arrays, Floats, Indices, count, take
from gmmtex.mixtures.batch import Mixtures
from gmmtex.settings import Settings


class Measure(Settings):
    """A measure in two steps: work done once per mixture, then work done once per pair.

    A subclass gives `embed` and `between`, and its fields are its settings.

    Examples
    --------
    >>> class BetweenMeans(Measure):
    ...     def embed(self, mixtures, learned):
    ...         return {"mean": np.einsum("nk,nki->ni", mixtures.weights, mixtures.means)}
    ...
    ...     def between(self, a, b):
    ...         return cdist(a["mean"], b["mean"])
    """

    learns: ClassVar[bool] = False
    """Whether `learn` must see training mixtures first."""

    same_components: ClassVar[bool] = False
    """Whether both sides must have the same number of components."""

    @property
    def is_symmetric(self) -> bool:
        """Whether d(a, b) = d(b, a), so that half of a square matrix gives the rest."""
        return True

    @property
    def pairs_in_order(self) -> bool:
        """Whether component k of one mixture meets only component k of the other."""
        return getattr(self, "order", None) == "given"

    @property
    def gives_vectors(self) -> bool:
        """Whether it is the Euclidean distance between the `vectors` that `embed` gives."""
        return False

    def learn(self, training: Mixtures) -> Arrays:
        """What the measure takes from training mixtures."""
        return {}

    @abstractmethod
    def embed(self, mixtures: Mixtures, learned: Arrays) -> Arrays:
        """Arrays with one row per mixture. A row depends on its own mixture, never on its batch."""

    @abstractmethod
    def between(self, a: Arrays, b: Arrays) -> Floats:
        """The measure from each row of `a` to each row of `b`, (N, M), on one thread."""

    def among(self, a: Arrays) -> Floats:
        """`between(a, a)` on and above the diagonal, for a symmetric measure. The rest is arbitrary."""
        size = count(a)
        if size <= 16 or size**2 * self.seconds_per_pair(a, a) < 1e-3:  # halving again would not pay
            return self.between(a, a)
        head, tail, matrix = slice(size // 2), slice(size // 2, size), np.zeros((size, size))
        matrix[head, head], matrix[tail, tail] = self.among(take(a, head)), self.among(take(a, tail))
        matrix[head, tail] = self.between(take(a, head), take(a, tail))
        return matrix

    def seconds_per_pair(self, a: Arrays, b: Arrays) -> float:
        """A guess from the shapes alone, which sets the size of tiles. A factor of ten does little harm.

        Rows that are plain vectors are taken to meet in a matrix product, and others component by component.
        """
        left, right = (max(side.values(), key=lambda array: (array.ndim, array.size)) for side in (a, b))
        if left.ndim <= 2:
            return 1e-8 + 2e-12 * left[0].nbytes
        return left.shape[1] * right.shape[1] * (2.5e-8 + 4e-11 * left[0, 0].size ** 1.5)


class LowerBound(Protocol):
    """A cheap stand-in for a measure that stays below its computed value, even if rounded to float32."""

    def sketch(self, a: Arrays) -> Arrays:
        """What the bound needs of embedded mixtures, with one row for each."""

    def between(self, a: Arrays, b: Arrays) -> Floats:
        """The bound from each row of the sketch `a` to each row of `b`, (N, M)."""


class BoundedMeasure(Measure):
    """A measure with a lower bound, which lets a search for neighbours skip pairs."""

    @abstractmethod
    def lower_bound(self, typical: Arrays) -> LowerBound:
        """A bound that holds for any mixtures, and is tightest for those like the embedded `typical`."""

    @abstractmethod
    def at(self, a: Arrays, b: Arrays, rows: Indices, columns: Indices) -> Floats:
        """`between(a, b)[rows, columns]` to the last bit, with no work on the other pairs."""

    def between(self, a: Arrays, b: Arrays) -> Floats:
        shape = count(a), count(b)
        return self.at(a, b, *np.indices(shape).reshape(2, -1)).reshape(shape)

    def among(self, a: Arrays) -> Floats:
        matrix, pairs = np.zeros((count(a), count(a))), np.triu_indices(count(a))
        matrix[pairs] = self.at(a, a, *pairs)
        return matrix
