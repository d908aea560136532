import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pyriemann.geometry.mean import mean_riemann
from scipy.linalg import solve_triangular

from gmmtex import InputError
from gmmtex.geometry import block_factors, geodesic, mean_of_factors, riemannian_mean
from tests.samples import random_mixtures


@given(seed=st.integers(0, 1000), count=st.integers(1, 12), size=st.integers(1, 16))
def test_the_mean_agrees_with_pyriemann(seed, count, size):
    groups = random_mixtures(seed, 2, count, size).covariances
    expected = [mean_riemann(group, tol=1e-10, maxiter=200) for group in groups]
    np.testing.assert_allclose(riemannian_mean(groups), expected, atol=1e-7)


def test_the_mean_of_two_is_the_middle_of_their_geodesic():
    pairs = random_mixtures(0, 6, 2, 5).covariances.reshape(2, 3, 2, 5, 5)
    np.testing.assert_allclose(
        riemannian_mean(pairs), geodesic(pairs[:, :, 0], pairs[:, :, 1], 0.5), atol=1e-7
    )


def test_a_mean_does_not_depend_on_its_batch():
    groups = random_mixtures(0, 5, 4, 6).covariances
    np.testing.assert_array_equal(riemannian_mean(groups)[3], riemannian_mean(groups[3]))


def test_real_blocks_balance_about_their_mean(reference_pairs, caplog):
    groups = block_factors(reference_pairs[0]).reshape(-1, 10, 16, 16)
    for group, mean in zip(groups, mean_of_factors(groups), strict=True):
        vectors, singular, _ = np.linalg.svd([solve_triangular(mean, factor, lower=True) for factor in group])
        assert np.linalg.norm(((vectors * 2 * np.log(singular)[:, None]) @ vectors.mT).mean(axis=0)) < 1e-6
    assert not caplog.records


def test_stopping_short_is_reported(caplog):
    riemannian_mean(random_mixtures(0, 3, 4, 6).covariances, max_iterations=1)
    assert "3 of 3 means stopped short" in caplog.text


def test_bad_arguments_are_named():
    with pytest.raises(InputError, match=r"Give \(\.\.\., count, n, n\)"):
        riemannian_mean(np.eye(3))
    with pytest.raises(InputError, match=r"matrices\[1\] is not positive definite"):
        riemannian_mean([np.eye(3), np.cov([[1, 4], [2, 5], [3, 6]])])
    with pytest.raises(InputError, match=r"factors\[1\] is not lower triangular"):
        mean_of_factors([np.eye(2), np.ones((2, 2))])
    with pytest.raises(InputError, match="tolerance is 0"):
        riemannian_mean([np.eye(2)], tolerance=0)
