import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn.mixture import GaussianMixture

from gmmtex import InputError, ipe


def test_shifted_normals_give_twice_their_total_variation():
    expected = 2 * (2 * stats.norm.cdf(0.5) - 1)
    assert ipe(stats.norm(), stats.norm(1).cdf, bounds=(-4.5, 5.5)) == pytest.approx(expected)


def test_mass_on_either_side_of_the_bounds_counts():
    assert ipe(stats.norm(-50), stats.norm(50), bounds=(-1, 1)) == pytest.approx(2)


def test_samples_are_counted_in_cells():
    square = [[0.2, 0.2], [0.2, 0.7], [0.7, 0.2], [0.7, 0.7]]
    assert ipe(square, [[0.1, 0.1], [0.1, 9]], bounds=[(0, 1), (0, 1)], n_intervals=2) == 1.5


def test_samples_on_an_edge_fall_where_a_distribution_function_puts_them():
    assert ipe([0, 1, 2, 3], stats.randint(0, 4), bounds=(0, 3), n_intervals=3) == 0


@given(st.lists(st.tuples(st.floats(-9, 9), st.floats(0.01, 9)), min_size=3, max_size=3))
def test_it_is_a_bounded_metric(parameters):
    a, b, c = (stats.norm(*pair) for pair in parameters)
    ab, ba, bc, ac, aa = (ipe(*pair, bounds=(-5, 5)) for pair in ((a, b), (b, a), (b, c), (a, c), (a, a)))
    assert aa == 0 <= ab == ba <= 2
    assert ac <= ab + bc + 1e-12


@pytest.mark.parametrize("covariance_type", ["full", "tied", "diag", "spherical"])
def test_scikit_learn_mixtures_agree_with_their_own_samples(covariance_type):
    points = np.random.default_rng(0).gamma(2, size=(300, 1))
    mixture = GaussianMixture(3, covariance_type=covariance_type, random_state=0).fit(points)
    assert ipe(mixture, mixture.sample(100_000)[0], bounds=(0, 6), n_intervals=10) < 0.02


@pytest.mark.parametrize(
    ("other", "settings", "message"),
    [
        (stats.norm().pdf, {}, "not a distribution function"),
        ([0, np.nan], {}, r"g\[1\]"),
        (np.ones((5, 2)), {}, "one column per axis"),
        (object(), {}, "one column per axis"),
        ([0], {"bounds": (1, 0)}, "low < high"),
        ([0], {"n_intervals": 10**9}, "1,000,000,000 cells"),
    ],
)
def test_bad_input_is_refused(other, settings, message):
    with pytest.raises(InputError, match=message):
        ipe(stats.norm(), other, **{"bounds": (-3, 3), **settings})
