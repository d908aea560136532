"""The mass beyond the grid, kept as a few wide Gaussians, so that outliers cost the bulk no resolution."""

import math

import numpy as np

from gmmtex.arrays import Floats
from gmmtex.density.gaussians import AxisGaussians
from gmmtex.density.layout import FARTHEST

OCTAVES = math.ceil(math.log2(FARTHEST)) + 1

BACKGROUND = 1e-12
"""The weight of one Gaussian as wide as the grid. It keeps the density positive far from every sample."""


class Tails:
    """Running moments of the positions beyond a grid, grouped by side and by octave of distance."""

    def __init__(self, n_units: int, dimension: int) -> None:
        self.n_units = n_units
        self.counts = np.zeros(2 * dimension * OCTAVES)
        self.sums, self.squares = np.zeros((2, len(self.counts), dimension))

    def add(self, positions: Floats) -> None:
        positions = positions.clip(-FARTHEST / 100, FARTHEST / 100)  # leaves their whole mass within reach
        distances = np.hstack([-positions, positions - self.n_units])
        octaves = np.log2(1 + distances.max(axis=1)).astype(np.intp)
        groups = distances.argmax(axis=1) * OCTAVES + octaves
        np.add.at(self.counts, groups, 1)
        np.add.at(self.sums, groups, positions)
        np.add.at(self.squares, groups, positions**2)

    def gaussians(self, n_samples: int, widths: Floats) -> AxisGaussians:
        """One Gaussian for each group, then the background, in the grid's units."""
        groups = np.flatnonzero(self.counts)
        counts = self.counts[groups, None]
        means = self.sums[groups] / counts
        scatter = np.maximum(self.squares[groups] / counts - means**2, 0)
        # A few samples say little about where the next will fall, except that it is about as far out.
        doubt = 2.0 ** (groups[:, None] % OCTAVES - 1) / counts
        whole = np.full_like(widths, self.n_units)
        return AxisGaussians(
            np.append(counts / n_samples, BACKGROUND),
            np.vstack([means, whole / 2]),
            np.vstack([np.sqrt(scatter + doubt**2 + widths**2), whole]),
        )
