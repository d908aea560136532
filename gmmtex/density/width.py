"""Choosing the units' width from a histogram, by least-squares cross-validation."""

import numpy as np

from gmmtex.arrays import Floats
from gmmtex.density.layout import Layout

NARROWEST = 0.4
"""Equal weights on units this narrow ripple by 8.5%; at half a spacing they ripple by 1.4%."""

MOST_CELLS = {1: 16_384, 2: 512, 3: 64}
CANDIDATES = 40


class WidthChooser:
    """Counts the samples on a grid, and gives the width that suits all those counted so far.

    The one-iteration fit smooths twice, so it is close to a kernel estimate of bandwidth √2·σ. That estimate's
    integrated squared error, with each sample left out in turn, is a sum over the histogram's power spectrum.
    """

    def __init__(self, layout: Layout, glimpse: Floats) -> None:
        cells = min(layout.n_units, MOST_CELLS[len(glimpse)])
        self.counts = np.zeros((cells,) * len(glimpse))
        self.cells_per_unit = cells / layout.n_units
        steps = np.array([_rounding_step(values) for values in glimpse])
        self.steps = steps / layout.spacing * self.cells_per_unit
        self.rng = np.random.default_rng(0)

    def count(self, positions: Floats) -> None:
        cells = positions * self.cells_per_unit
        if self.steps.any():  # cross-validation takes ties for spikes, so undo the rounding at random
            cells += (self.rng.random(cells.shape) - 0.5) * self.steps
        index = np.ravel_multi_index(tuple(cells.astype(np.intp).T), self.counts.shape, mode="clip")
        self.counts += np.bincount(index, minlength=self.counts.size).reshape(self.counts.shape)

    def widths(self) -> Floats:
        """σ / spacing for each axis."""
        cells, dimension, total = len(self.counts), self.counts.ndim, max(self.counts.sum(), 2)
        padded = 2 * (cells * 3 // 4 + 1)  # keeps the two ends of an axis from meeting
        power = np.abs(np.fft.rfftn(self.counts, (padded,) * dimension, range(dimension))) ** 2
        between_samples = (power - total) * total / (total - 1)
        for spectrum in (power, between_samples):
            spectrum[..., 1:-1] *= 2  # the half that a real transform leaves out

        widths = NARROWEST * max(cells / 2, 1) ** np.linspace(0, 1, CANDIDATES)
        gains = np.exp(-((2 * np.pi * widths[:, None] * np.fft.fftfreq(padded)) ** 2))
        ripples = 1 + 2 * np.exp(-((2 * np.pi * widths) ** 2))  # the power that gaps between units add
        chosen = [0] * dimension
        for axis in list(range(dimension)) * dimension:
            squares = _sum_over_others(power, gains[chosen] ** 2, axis)
            products = _sum_over_others(between_samples, gains[chosen], axis)
            gain = gains[:, : len(squares)]
            chosen[axis] = int(np.argmin(ripples * (gain**2 @ squares) - 2 * gain @ products))
        return np.maximum(widths[chosen], self.steps / 2) / self.cells_per_unit


def _sum_over_others(spectrum: Floats, gains: Floats, axis: int) -> Floats:
    """The spectrum along one axis, after each other axis is summed with its row of `gains`."""
    for other in reversed(range(spectrum.ndim)):
        if other != axis:
            spectrum = np.moveaxis(spectrum, other, -1) @ gains[other, : spectrum.shape[other]]
    return spectrum


def _rounding_step(ascending: Floats) -> float:
    """The step that the values were rounded to, or 0: they have ties, and most gaps between them are equal."""
    with np.errstate(over="ignore"):
        gaps = np.diff(ascending)
    gaps = np.sort(gaps[gaps > 0])
    if not 3 <= len(gaps) < 0.95 * len(ascending):
        return 0.0
    step = gaps[len(gaps) // 2]
    return step if np.mean(np.abs(gaps - step) < 0.05 * step) > 0.5 else 0.0
