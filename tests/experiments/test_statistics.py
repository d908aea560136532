import numpy as np
import pytest
from scipy import stats

from gmmtex.experiments.statistics import (
    accuracy_interval,
    difference,
    difference_over_splits,
)

SHIFT, DIMENSION = 0.45, 4


def nearest_mean(train, labels, test):
    means = np.stack([train[labels == label].mean(axis=0) for label in (0, 1)])
    return ((test[:, None] - means) ** 2).sum(axis=2).argmin(axis=1)


def nearest_neighbour(train, labels, test):
    return labels[((train**2).sum(axis=1) - 2 * test @ train.T).argmin(axis=1)]


def threshold(train, labels, test):
    """It learns so little that nearly all of its luck is the test images'."""
    return test.sum(axis=1) > train.sum(axis=1).mean() / 4


def trial(learner, share, repeats, rng, methods=2, n=100):
    """Each split's test images, and each method's hits. Each sees features of its own, equally good."""
    labels = np.arange(n) % 2
    features = rng.normal(size=(methods, n, DIMENSION)) + SHIFT * (2 * labels[:, None] - 1)
    tests, hits = [], []
    for _ in range(repeats):
        order = np.column_stack([rng.permutation(np.flatnonzero(labels == c)) for c in (0, 1)]).ravel()
        train, test = np.split(order, [round(share * n)])
        tests.append(test)
        hits.append([learner(x[train], labels[train], x[test]) == labels[test] for x in features])
    return tests, np.array(hits, float).swapaxes(0, 1)


def false_alarms(learner, share, repeats, trials, methods=2):
    rng, alarms = np.random.default_rng(0), 0
    for _ in range(trials):
        tests, (first, *others) = trial(learner, share, repeats, rng, methods)
        found = [
            difference(list(hits - first), tests, 100 * share, comparisons=len(others)) for hits in others
        ]
        alarms += min(each.p for each in found) < 0.05
    return alarms / trials


@pytest.mark.parametrize("learner", [threshold, nearest_mean, nearest_neighbour])
@pytest.mark.parametrize(("share", "methods"), [(0.1, 2), (0.8, 2), (0.8, 4)])
def test_equal_methods_are_seldom_called_different(learner, share, methods):
    trials = 200
    assert false_alarms(learner, share, 10, trials, methods) <= stats.binom.ppf(0.975, trials, 0.05) / trials


@pytest.mark.parametrize(("n_train", "overlap"), [(50, 100 / 50), (100, 100 / 100), (400, 2 * 100 / 500)])
def test_the_corrected_t_test_by_hand(n_train, overlap):
    differences = np.array([0.02, 0.05, -0.01, 0.04, 0.03])
    error = np.sqrt((1 / 5 + overlap) * differences.var(ddof=1))
    found = difference_over_splits(differences, n_train, 100, comparisons=3)
    assert found.p == pytest.approx(min(3 * 2 * stats.t.sf(0.026 / error, 4), 1))
    assert (found.low, found.high) == pytest.approx(stats.t.interval(1 - 0.05 / 3, 4, 0.026, error))


def test_a_gain_is_found_with_few_training_images():
    tests, (hits,) = trial(nearest_mean, 0.1, 10, np.random.default_rng(0), methods=1, n=400)
    guesses = np.random.default_rng(0).random(hits.shape) < 0.6
    assert difference(list(hits - guesses), tests, 40).p < 0.05
    assert difference_over_splits((hits - guesses).mean(axis=1), 40, 360).p > 0.05


def test_a_real_gain_is_found_and_a_constant_one_is_not_certain():
    assert difference_over_splits([0.1, 0.12, 0.09, 0.11, 0.1], 400, 100).p < 0.001
    assert difference_over_splits([0.01, 0.01], 400, 100).p > 0.05
    same = difference_over_splits([0, 0, 0], 400, 100)
    assert same.p == 1
    assert same.low < 0 < same.high


def test_one_split_counts_groups_and_not_images():
    gains = np.repeat([1, 0], [20, 80])
    assert difference([gains], [np.arange(100)], 50).p < 0.001
    assert difference([gains], [np.arange(100) // 10], 50).p > 0.1


def test_more_training_sets_add_no_test_images():
    gains, groups = np.repeat([1, -1, 0], [8, 5, 87]), np.arange(100)
    once = difference([gains], [groups], 50)
    assert once.p == pytest.approx(stats.chi2.sf((8 - 5) ** 2 / (8 + 5), 1), abs=0.005)
    assert difference([gains] * 10, [groups] * 10, 50).p == pytest.approx(once.p)


@pytest.mark.parametrize("right", [0, 17, 40])
def test_one_split_of_lone_images_has_about_the_exact_binomial_interval(right):
    exact = stats.binomtest(right, 40).proportion_ci()
    assert accuracy_interval([np.arange(40)], [np.arange(40) < right], 10) == pytest.approx(exact, abs=0.01)


def test_repeating_splits_or_images_adds_no_certainty():
    once = accuracy_interval([np.arange(6)], [np.ones(6)], 10)
    assert accuracy_interval([np.arange(60) // 10] * 20, [np.ones(60)] * 20, 10) == once


@pytest.mark.parametrize("share", [0.1, 0.8])
def test_the_interval_covers_the_expected_accuracy(share):
    rng = np.random.default_rng(0)
    trials = [trial(nearest_neighbour, share, 10, rng, methods=1) for _ in range(200)]
    truth = np.mean([hits for _, hits in trials])
    low, high = np.transpose([accuracy_interval(tests, list(hits[0]), 100 * share) for tests, hits in trials])
    assert np.mean((low < truth) & (truth < high)) >= 0.93


if __name__ == "__main__":  # the rates that the docs quote: python -m tests.experiments.test_statistics
    for learner in threshold, nearest_mean, nearest_neighbour:
        rates = {share: false_alarms(learner, share, 10, 1000) for share in (0.04, 0.1, 0.3, 0.5, 0.8, 0.9)}
        print(learner.__name__, rates, "three comparisons:", false_alarms(learner, 0.8, 10, 1000, methods=4))
