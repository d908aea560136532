"""Intervals and tests for scores on splits that overlap.

Splits of one data set share images, so their scores vary less than new data would. Nadeau and Bengio
("Inference for the generalization error", 2003) allow for that: the mean of J scores with sample variance s²
has the variance (1/J + n_test/n_train) s².
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import betaincinv, ndtri, stdtr, stdtrit  # a tenth of the import time of scipy.stats

LEVEL = 0.05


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


def difference_over_splits(
    differences: ArrayLike, n_train: float, n_test: float, *, comparisons: int = 1
) -> Difference:
    """The corrected resampled t-test of two or more splits' differences, given their mean sizes."""
    values = np.asarray(differences, float)
    n, sd = len(values), float(values.std(ddof=1))
    # Equal differences are luck, not certainty: they count as if one split had differed by one image.
    spread = max(sd**2, 1 / (n * n_test**2))
    test = "Nadeau and Bengio's corrected t-test"
    test += ", with 2·n_test/n for the overlap" if n_train > n_test else ""
    variance = (1 / n + _overlap(n_train, n_test)) * spread
    return _t_test(test, float(values.mean()), sd, variance, n - 1, comparisons)


def _overlap(n_train: float, n_test: float) -> float:
    """n_test/n_train counts an image's luck once. With neighbours or kernels it counts twice: when the image
    is tested, and when its neighbours are. Without that, equal methods differ one time in ten, not twenty."""
    return max(n_test / n_train, 2 * n_test / (n_train + n_test))


def difference_on_one_test_set(gains: ArrayLike, groups: ArrayLike, *, comparisons: int = 1) -> Difference:
    """McNemar's test with groups as the units, from differences of -1, 0 or 1, (training sets, test images).

    Splits that share their test images show nothing of those images' luck, so the t-test would not do.
    """
    values = np.asarray(gains, float)
    n, n_images = values.shape
    sums = np.bincount(np.unique(groups, return_inverse=True)[1], values.mean(axis=0))
    sd = float(values.mean(axis=1).std(ddof=1)) if n > 1 else 0.0
    variance, freedom = _sum_of(max(float(sums @ sums), 1) / n_images**2, len(sums), sd**2 / n, n)
    return _t_test("McNemar's test over groups", float(values.mean()), sd, variance, freedom, comparisons)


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


def accuracy_interval(
    tested: Sequence[ArrayLike], hits: Sequence[ArrayLike], n_train: float
) -> tuple[float, float]:
    """A 95% interval for the mean accuracy, from the groups of each split's test images, and their hits.

    It is Clopper and Pearson's for an effective number of images (Korn and Graubard, 1998). That number is
    what the spread among groups supports, together with what the corrected spread among splits adds to it.
    """
    scores, sizes = np.array([np.mean(h) for h in hits]), np.array([np.size(h) for h in hits])
    mean, n = float(scores.mean()), len(scores)
    groups = np.unique(np.concatenate(tested), return_inverse=True)[1]
    weights = np.repeat(1 / (n * sizes), sizes)
    residuals = np.bincount(groups, weights * (np.concatenate(hits) - mean))
    among_groups, among_splits = float(residuals @ residuals), 0.0
    if n > 1:
        # Past equal halves the correction would count the luck of a small training set many times over.
        spread, overlap = float(scores.var(ddof=1)), min(_overlap(n_train, sizes.mean()), 1)
        among_splits = spread / n + max(overlap * spread - among_groups, 0)
    size = float(len(residuals))  # no spread can show that a specimen is worth more than one image
    if among_groups + among_splits > 1e-20:
        variance, freedom = _sum_of(among_groups, len(residuals), among_splits, n)
        shrink = (ndtri(LEVEL / 2) / stdtrit(freedom, LEVEL / 2)) ** 2
        size = min(size, shrink * mean * (1 - mean) / variance)
    right, wrong = size * mean, size * (1 - mean)
    low = float(betaincinv(right, wrong + 1, LEVEL / 2)) if right else 0.0
    return low, float(betaincinv(right + 1, wrong, 1 - LEVEL / 2)) if wrong else 1.0
