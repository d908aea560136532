"""Intervals and tests for scores on splits that overlap.

Splits of one data set share images, so their scores vary less than new data would. Nadeau and Bengio
("Inference for the generalization error", 2003) allow for that: the mean of J scores with sample variance s²
has the variance (1/J + overlap) s², and they take n_test/n_train for the overlap.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import betaincinv, ndtri, stdtr, stdtrit  # far quicker to import than scipy.stats

from gmmtex.arrays import Floats

LEVEL = 0.05

BySplit = Sequence[ArrayLike]
"""For each split, a value for each of its test images."""


@dataclass(frozen=True)
class Difference:
    """One method's accuracy minus another's, as a fraction.

    The 95% interval and the two-sided p-value hold for all comparisons together, by Bonferroni's rule.
    So the interval excludes 0 exactly when p is below 0.05.
    """

    mean: float
    sd: float
    """Over splits; 0 for a single split."""
    low: float
    high: float
    p: float
    test: str
    """Its name, for a caption."""


def difference(gains: BySplit, groups: BySplit, n_train: float, *, comparisons: int = 1) -> Difference:
    """The test that suits the splits, from each test image's gain of -1, 0 or 1, and its group."""
    scores, n_test = _scores(gains), float(np.mean([np.size(split) for split in gains]))
    if not all(np.array_equal(groups[0], others) for others in groups):
        luck = _among_groups(gains, groups, scores.mean())[0]
        return difference_over_splits(scores, n_train, n_test, comparisons=comparisons, among_groups=luck)
    # Splits with the same test images show nothing of those images' luck.
    n, sd = len(scores), float(scores.std(ddof=1)) if len(scores) > 1 else 0.0
    luck, n_groups = _among_groups(gains, groups, 0)
    variance, freedom = _sum_of(max(luck, 1 / n_test**2), n_groups, sd**2 / n, n)
    return _t_test("McNemar's test over groups", float(scores.mean()), sd, variance, freedom, comparisons)


def difference_over_splits(
    differences: ArrayLike,
    n_train: float,
    n_test: float,
    *,
    comparisons: int = 1,
    among_groups: float = np.inf,
) -> Difference:
    """The corrected resampled t-test of two or more splits' differences, given their mean sizes.

    With few training images, n_test/n_train counts their luck many times over. It is meant to reach the
    variance among the test images, so that caps it where it is known.
    """
    values = np.asarray(differences, float)
    n, sd = len(values), float(values.std(ddof=1))
    # Equal differences are luck, not certainty: they count as if one split had differed by one image.
    spread = max(sd**2, 1 / (n * n_test**2))
    overlap = max(_least_overlap(n_train, n_test), min(n_test / n_train, among_groups / spread))
    test = "a corrected resampled t-test after Nadeau and Bengio"
    return _t_test(test, float(values.mean()), sd, (1 / n + overlap) * spread, n - 1, comparisons)


def accuracy_interval(groups: BySplit, hits: BySplit, n_train: float) -> tuple[float, float]:
    """A 95% interval for the mean accuracy, from each test image's group and whether it was right.

    It is Clopper and Pearson's for an effective number of images (Korn and Graubard, 1998). That number is
    what the spread among groups supports, together with what the corrected spread among splits adds to it.
    """
    scores, n_test = _scores(hits), float(np.mean([np.size(split) for split in hits]))
    mean, n = float(scores.mean()), len(scores)
    among_groups, n_groups = _among_groups(hits, groups, mean)
    spread = float(scores.var(ddof=1)) if n > 1 else 0.0
    among_splits = spread / n + max(min(_least_overlap(n_train, n_test), 1) * spread - among_groups, 0)
    size = float(n_groups)  # no spread can show that a specimen is worth more than one image
    if among_groups + among_splits > 1e-20:
        variance, freedom = _sum_of(among_groups, n_groups, among_splits, n)
        shrink = (ndtri(LEVEL / 2) / stdtrit(freedom, LEVEL / 2)) ** 2
        size = min(size, shrink * mean * (1 - mean) / variance)
    right, wrong = size * mean, size * (1 - mean)
    low = float(betaincinv(right, wrong + 1, LEVEL / 2)) if right else 0.0
    return low, float(betaincinv(right + 1, wrong, 1 - LEVEL / 2)) if wrong else 1.0


def _least_overlap(n_train: float, n_test: float) -> float:
    """With neighbours or kernels, an image's luck counts twice: in its own test, and in its neighbours'.

    At 80% training, n_test/n_train calls equal methods of that kind different one time in ten.
    """
    return 2 * n_test / (n_train + n_test)


def _scores(values: BySplit) -> Floats:
    return np.array([np.mean(np.asarray(split, float)) for split in values])


def _among_groups(values: BySplit, groups: BySplit, centre: float) -> tuple[float, int]:
    """The variance of the mean score if only the tested groups were drawn anew, and their number."""
    sizes = np.array([np.size(split) for split in values])
    shares = (np.concatenate(values) - centre) * np.repeat(1 / (len(sizes) * sizes), sizes)
    sums = np.bincount(np.unique(np.concatenate(groups), return_inverse=True)[1], shares)
    return float(sums @ sums), len(sums)


def _sum_of(among_groups: float, n_groups: int, among_splits: float, n_splits: int) -> tuple[float, float]:
    """The sum of two estimated variances, and Satterthwaite's degrees of freedom for it."""
    variance = among_groups + among_splits
    noise = among_groups**2 / max(n_groups - 1, 1) + among_splits**2 / max(n_splits - 1, 1)
    return variance, variance**2 / noise


def _t_test(
    test: str, mean: float, sd: float, variance: float, freedom: float, comparisons: int
) -> Difference:
    error = variance**0.5
    reach = float(stdtrit(freedom, 1 - LEVEL / (2 * comparisons))) * error
    p = 2 * comparisons * float(stdtr(freedom, -abs(mean) / error))
    return Difference(mean, sd, max(mean - reach, -1.0), min(mean + reach, 1.0), min(p, 1.0), test)
