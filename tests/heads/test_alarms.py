import numpy as np
import pytest

from gmmtex.heads.flaws.alarms import groups_needed, outliers, peak_growth, threshold_for


@pytest.mark.parametrize(("rate", "count"), [(0.05, 6), (0.05, 19), (0.05, 59), (0.2, 9), (0.01, 30)])
def test_new_good_images_pass_the_threshold_at_the_rate(rate, count):
    peaks = 2 + np.random.default_rng(0).gumbel(scale=0.3, size=(1500, count + 50))
    found = np.mean([row[count:] > threshold_for(rate, row[:count], count) for row in peaks])
    # Too few peaks give only an estimate, and these are not log-normal.
    assert found == pytest.approx(rate, abs=0.005 if count >= groups_needed(rate) else 0.015)


def test_repeated_shots_count_once():
    peaks = np.repeat(np.linspace(1, 2, 5), 10)
    assert (groups_needed(0.05), groups_needed(0.01)) == (19, 99)
    assert threshold_for(0.05, peaks, 5) > threshold_for(0.05, peaks, 50) == 2


def test_only_a_few_far_peaks_are_outliers():
    peaks = np.linspace(1, 1.4, 12)
    assert not outliers(peaks, 0.1).any()
    assert np.flatnonzero(outliers(np.append(peaks, [4, 5]), 0.1)).tolist() == [12, 13]


def test_growth_is_the_scale_of_an_exponential_tail():
    heat = np.random.default_rng(0).exponential(0.2, (800, 800))
    assert peak_growth([heat]) == pytest.approx(0.2, rel=0.1)


def test_two_flaws_among_ten_varied_images_do_not_hide_each_other():
    peaks = np.array([0.6, 0.7, 0.8, 1.1, 1.3, 1.5, 1.7, 1.8, 5.0, 5.6])
    assert np.flatnonzero(outliers(peaks, 0.27)).tolist() == [8, 9]
