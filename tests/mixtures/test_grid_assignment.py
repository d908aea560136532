import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import softmax

from gmmtex.mixtures.grid_assignment import nearby_responsibilities


@given(where=st.floats(-0.2, 1.2), n_units=st.integers(1, 200), width=st.floats(0.05, 5))
def test_nearby_units_get_the_softmax_over_all(where, n_units, width):
    nearby, shares = np.empty(2 * int(np.ceil(8 * width)) + 1), np.zeros(n_units)
    first, count = nearby_responsibilities(where * n_units, n_units, width, nearby)
    shares[first : first + count] = nearby[:count]
    expected = softmax(-0.5 * np.square((where * n_units - np.arange(n_units) - 0.5) / width))
    np.testing.assert_allclose(shares, expected, atol=1e-12)


@pytest.mark.parametrize(("position", "unit"), [(-1e300, 0), (1e300, 49)])
def test_a_far_point_goes_to_the_nearest_end(position, unit):
    nearby = np.empty(7)
    first, _ = nearby_responsibilities(position, 50, 1.0, nearby)
    assert nearby[unit - first] == nearby.sum() == 1
