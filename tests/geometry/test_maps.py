import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pyriemann.geometry.distance import distance_riemann
from pyriemann.geometry.geodesic import geodesic_riemann
from pyriemann.geometry.tangentspace import exp_map_riemann, log_map_riemann

from gmmtex import InputError
from gmmtex.geometry import exp_map, geodesic, log_map
from tests.samples import random_mixtures

ends = st.builds(random_mixtures, st.integers(0, 1000), st.just(2), st.just(3), st.integers(1, 20))


def assert_close(found, expected):
    np.testing.assert_allclose(found, expected, rtol=0, atol=1e-10 * np.abs(expected).max())


@given(ends, st.floats(-2, 3))
def test_the_maps_agree_with_pyriemann(ends, t):
    a, b = ends.covariances
    tangent = log_map(a, b)
    assert_close(tangent, log_map_riemann(b, a, C12=True))
    assert_close(exp_map(a, t * tangent), exp_map_riemann(t * tangent, a, Cm12=True))
    assert_close(geodesic(a, b, t), geodesic_riemann(a, b, t))


@given(ends, st.floats(0.1, 1))
def test_a_geodesic_joins_its_ends_at_even_speed(ends, t):
    a, b = ends.covariances
    assert_close(geodesic(a, b, [[0], [1]]), ends.covariances)
    assert_close(exp_map(a, log_map(a, b)), b)
    assert_close(distance_riemann(a, geodesic(a, b, t)), t * distance_riemann(a, b))


def test_scales_far_apart_keep_their_digits():
    middle = geodesic(np.diag([1e-40, 1, 1e60]), np.diag([1e20, 4, 1e-20]), 0.5)
    np.testing.assert_allclose(middle.diagonal(), [1e-10, 2, 1e20], rtol=1e-10)


def test_leading_axes_broadcast():
    matrices = random_mixtures(0, 4, 3, 2).covariances
    tangents = log_map(matrices[0, 0], matrices)
    assert_close(tangents[2, 1], log_map(matrices[0, 0], matrices[2, 1]))
    assert_close(exp_map(matrices[0, 0], tangents), matrices)
    assert geodesic(matrices[:0], matrices[0], 0.5).shape == (0, 3, 2, 2)


@pytest.mark.parametrize(
    ("function", "arguments", "message"),
    [
        (log_map, (np.eye(2), [np.eye(2), -np.eye(2)]), r"point\[1\] is not positive definite.* is -1 "),
        (log_map, (np.eye(2), np.eye(1)), "shapes do not fit"),
        (log_map, (np.ones((2, 3)), np.eye(2)), "base has the shape"),
        (geodesic, ([np.eye(2)] * 2, np.eye(2), [0, 0.5, 1]), r"t \(3,\)"),
        (geodesic, (np.eye(2), np.eye(2), np.nan), "t is nan"),
        (geodesic, (np.eye(2), 9 * np.eye(2), 1e300), "Use a smaller t"),
        (exp_map, (np.eye(2), [[0, 1], [0, 0]]), "tangent is not symmetric"),
        (exp_map, (np.eye(2), 1e4 * np.eye(2)), "Use a smaller tangent"),
        (exp_map, (np.eye(2), -1e4 * np.eye(2)), "Use a smaller tangent"),
    ],
)
def test_bad_arguments_are_named(function, arguments, message):
    with pytest.raises(InputError, match=message):
        function(*arguments)
