"""Values that fill much of an axis, such as the zeros of rainfall. They keep their mass where they are."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from gmmtex.arrays import Bools, Floats, Indices
from gmmtex.density.gaussians import AxisGaussians
from gmmtex.density.layout import Layout
from gmmtex.density.width import most_copies, ties

SIGMA = 1e-4
"""A spike's standard deviation, in spacings."""
PROMINENCE = 4
"""Among rounded values, a spike is this many times as common as both its neighbours."""


class Spikes:
    """Counts the positions that lie on a spike of some axis, by that spike and their cell on other axes."""

    def __init__(self, layout: Layout, glimpse: Floats | None) -> None:
        """Finds the spikes in `glimpse`; without one there are none."""
        axes = enumerate([] if glimpse is None else glimpse)
        self.places = [layout.positions(_spikes(values), axis) for axis, values in axes]
        self.n_units, self.any = layout.n_units, any(map(len, self.places))
        self.centres: Floats = np.empty((0, len(layout.low)))
        self.counts: NDArray[Any] = np.empty(0)

    def split(self, positions: Floats) -> tuple[Floats, Floats]:
        """The positions on no spike, and the others."""
        if not self.any:
            return positions, positions[:0]
        spiked = self.on_spike(positions).any(axis=1)
        return positions[~spiked], positions[spiked]

    def without_atoms(self, positions: Floats) -> Floats:
        """The positions that have some coordinate to smooth."""
        return positions[~self.on_spike(positions).all(axis=1)] if self.any else positions

    def on_spike(self, positions: Floats) -> Bools:
        """For each coordinate, (m, n)."""
        hits = np.zeros(positions.shape, bool)
        for axis, places in enumerate(self.places):
            hits[:, axis] = np.isin(positions[:, axis], places)
        return hits

    def add(self, positions: Floats) -> None:
        # A hair off the middle, so that a cell is never taken for a spike that lies there.
        cells = np.minimum(np.floor(positions), self.n_units - 1) + (0.5 + 1e-9)
        centres = np.vstack([self.centres, np.where(self.on_spike(positions), positions, cells)])
        self.centres, groups = _distinct_rows(centres)
        self.counts = np.bincount(groups, np.append(self.counts, np.ones(len(positions))))

    def gaussians(self, n_samples: int, widths: Floats) -> AxisGaussians:
        """In the grid's units. Along its other axes a spike is as smooth as the grid, which smooths twice."""
        sigmas = np.where(self.on_spike(self.centres), SIGMA, np.sqrt(2) * widths)
        return AxisGaussians(self.counts / n_samples, self.centres, sigmas)


def _spikes(ascending: Floats) -> Floats:
    values, copies = np.unique(ascending, return_counts=True)
    common = copies > most_copies(len(ascending))
    if len(values) == 1 or not common.any():  # a constant axis has a grid as narrow as a spike
        return values[:0]
    if ties(ascending)[0]:
        neighbours = np.pad(copies, 1)
        common &= copies > PROMINENCE * np.maximum(neighbours[:-2], neighbours[2:])
    return values[common]


def _distinct_rows(rows: Floats) -> tuple[Floats, Indices]:
    """`np.unique(rows, axis=0, return_inverse=True)`, which is far slower."""
    ranks = [np.unique(column, return_inverse=True)[1] for column in rows.T]
    keys = np.ravel_multi_index(ranks, [rank.max() + 1 for rank in ranks])
    _, firsts, groups = np.unique(keys, return_index=True, return_inverse=True)
    return rows[firsts], groups
