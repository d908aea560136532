"""A user's own measure, given as a function."""

from collections.abc import Callable
from numbers import Real

import numpy as np

from gmmtex.arrays import Arrays, Floats, count
from gmmtex.errors import InputError
from gmmtex.measures.base import Measure
from gmmtex.mixtures.batch import Mixtures


class Custom(Measure):
    """`function(p, q)` for each pair, where `p` and `q` are batches of one mixture.

    It has no row in the table of measures, because a config file must not be able to name code.
    """

    function: Callable[[Mixtures, Mixtures], float]
    symmetric: bool = False
    """Promise that the function is symmetric, so that half of a square matrix gives the rest."""

    @property
    def is_symmetric(self) -> bool:
        return self.symmetric

    def embed(self, mixtures: Mixtures, learned: Arrays) -> Arrays:
        return mixtures.arrays()

    def between(self, a: Arrays, b: Arrays) -> Floats:
        rows, columns = _singles(a), _singles(b)
        return np.array([[self._number(p, q) for q in columns] for p in rows])

    def among(self, a: Arrays) -> Floats:
        singles, matrix = _singles(a), np.zeros((count(a), count(a)))
        for row, p in enumerate(singles):
            matrix[row, row:] = [self._number(p, q) for q in singles[row:]]
        return matrix

    def _number(self, p: Mixtures, q: Mixtures) -> float:
        value = self.function(p, q)
        number = value.item() if isinstance(value, np.ndarray | np.generic) and value.size == 1 else value
        if not isinstance(number, Real):
            raise InputError(f"measure: the function returned {value!r:.60}. It must return one real number.")
        return float(number)


def _singles(arrays: Arrays) -> list[Mixtures]:
    mixtures = Mixtures.unchecked(**arrays)
    return [mixtures[row] for row in range(count(arrays))]
