"""From the peaks of held-out good images to a threshold with a known rate of false alarms."""

import math
from collections.abc import Sequence

import numpy as np

from gmmtex.arrays import Bools, Floats

BLOCK = 8
"""The side, in points of a heat map, of the blocks whose peaks count as separate chances of an alarm."""
OUTLYING = 5.0
"""So many standard deviations above the median of the others mark a training image as flawed itself."""
MOST_OUTLIERS = 1 / 4
LEAST_PEAK = 0.5


def groups_needed(rate: float) -> int:
    """With fewer held-out specimens, a new good one tops them all more often than `rate`."""
    return math.ceil(round(1 / rate, 6)) - 1


def threshold_for(rate: float, peaks: Floats, n_groups: int) -> float:
    """The conformal quantile of the peaks. If they are too few for one, a log-normal prediction bound."""
    ordered = np.sort(np.maximum(peaks, LEAST_PEAK))
    if n_groups >= groups_needed(rate):
        rank = math.ceil(round((1 - rate) * (n_groups + 1) / n_groups * len(peaks), 6))
        return float(ordered[rank - 1])
    from scipy.special import stdtrit

    logs, count = np.log(ordered), max(n_groups, min(len(peaks), 4))
    spread = logs.std(ddof=1) * math.sqrt(1 + 1 / count) if len(peaks) > 1 else 0
    return float(max(ordered[-1], np.exp(logs.mean() + stdtrit(max(count - 1, 1), 1 - rate) * spread)))


def doubtful(peaks: Floats) -> Bools:
    """The few peaks, if any, that are over twice the median."""
    highest = np.sort(peaks)[-1 - int(MOST_OUTLIERS * len(peaks))]
    return peaks > max(2 * np.median(peaks), highest)


def outliers(peaks: Floats, growth: float) -> Bools:
    """Those of them that chance does not explain. It spreads peaks by at least `growth`."""
    is_doubtful = doubtful(peaks)
    rest = peaks[~is_doubtful]  # among a few peaks, two flaws inflate even a robust spread
    return is_doubtful & (peaks > np.median(rest) + OUTLYING * max(float(rest.std()), growth))


def peak_growth(heats: Sequence[Floats]) -> float:
    """How much a good image's peak rises when its area grows e-fold: the scale of the heat's upper tail."""

    def block_peaks(heat: Floats) -> Floats:
        for axis in 0, 1:
            heat = np.maximum.reduceat(heat, np.arange(0, heat.shape[axis], BLOCK), axis)
        return heat.ravel()

    low, high = np.quantile(np.concatenate([block_peaks(heat) for heat in heats]), [0.8, 0.98])
    return float(high - low) / math.log(10)
