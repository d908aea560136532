"""Choosing the units' width from a histogram, by least-squares cross-validation."""

import numpy as np
from scipy import fft

from gmmtex.arrays import Floats
from gmmtex.density.layout import Layout

NARROWEST = 0.4
"""Equal weights on units this narrow ripple by 8.5%; at half a spacing they ripple by 1.4%."""

CAUTION = 1.15
"""Plain cross-validation now and then fits the noise. Counting the noise a little high makes that rarer."""

MOST_CELLS = {1: 16_384, 2: 512, 3: 64}
CANDIDATES = 40


class WidthChooser:
    """Counts the samples on a grid, and gives the width that suits all those counted so far.

    The one-iteration fit smooths twice, so it is close to a kernel estimate of bandwidth √2·σ. With each
    sample left out in turn, its integrated squared error is a sum over the histogram's power spectrum.
    """

    def __init__(self, layout: Layout, glimpse: Floats) -> None:
        cells = min(layout.n_units, MOST_CELLS[len(glimpse)])
        self.counts = np.zeros((cells,) * len(glimpse))
        self.cells_per_unit = cells / layout.n_units
        steps, copies = np.transpose([ties(values) for values in glimpse])
        self.copies = copies.min()
        self.steps = np.minimum(steps, layout.high - layout.low) / layout.spacing * self.cells_per_unit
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
        # Padding keeps the two ends of an axis from meeting.
        padded = 2 * fft.next_fast_len(cells * 5 // 8 + 1, real=True)
        transform = fft.rfftn(self.counts, (padded,) * dimension)
        power = transform.real**2 + transform.imag**2
        between_samples = power - CAUTION * self.copies * total
        for spectrum in (power, between_samples):
            spectrum[..., 1:-1] *= 2  # the half that a real transform leaves out

        widths = NARROWEST * max(cells / 2, 1) ** np.linspace(0, 1, CANDIDATES)
        gains = np.exp(-((2 * np.pi * widths[:, None] * fft.fftfreq(padded)) ** 2))
        ripples = 1 + 2 * np.exp(-((2 * np.pi * widths) ** 2))  # the power that gaps between units add
        chosen = [0] * dimension
        for axis in list(range(dimension)) * min(dimension, 2):
            squares = _sum_over_others(power, gains[chosen] ** 2, axis)
            products = _sum_over_others(between_samples, gains[chosen], axis) * total / (total - 1)
            gain = gains[:, : len(squares)]
            chosen[axis] = int(np.argmin(ripples * (gain**2 @ squares) - 2 * gain @ products))
        return np.maximum(widths[chosen], self.steps / 2) / self.cells_per_unit


def _sum_over_others(spectrum: Floats, gains: Floats, axis: int) -> Floats:
    """The spectrum along one axis, after each other axis is summed with its row of `gains`."""
    for other in reversed(range(spectrum.ndim)):
        if other != axis:
            spectrum = np.moveaxis(spectrum, other, -1) @ gains[other, : spectrum.shape[other]]
    return spectrum


def most_copies(n_samples: int) -> float:
    """A value with more copies than this is a true spike, unless the data are rounded."""
    return max(10, n_samples / 100)


def ties(ascending: Floats) -> tuple[float, float]:
    """What the ties on one axis come from: a rounding step or 0, and the copies of a typical sample or 1.

    Rounding leaves equal gaps. Copies, as from resampling, are left out together in cross-validation.
    """
    changes = np.flatnonzero(ascending[1:] > ascending[:-1])
    if not 3 <= len(changes) < 0.95 * len(ascending):
        return 0, 1
    with np.errstate(over="ignore", invalid="ignore"):
        gaps = ascending[changes + 1] - ascending[changes]
        step = np.median(gaps)
        if np.mean(np.abs(gaps - step) < 0.05 * step) > 0.5:
            return step, 1
    copies = np.diff(changes, prepend=-1, append=len(ascending) - 1)
    copies = copies[copies <= most_copies(len(ascending))]
    return 0, copies @ copies / copies.sum() if len(copies) else 1
