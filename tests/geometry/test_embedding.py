"""The paper's theorems, checked numerically."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pyriemann.geometry.distance import distance_riemann
from scipy.linalg import block_diag

from gmmtex import InputError, Mixtures, pairwise
from gmmtex.geometry import embed, geodesic, line_element, unembed
from tests.samples import random_mixtures

batches = st.builds(random_mixtures, st.integers(0, 1000), st.just(2), st.integers(1, 4), st.integers(1, 5))


def direction(mixtures, seed):
    """A random tangent to the space of mixtures."""
    rng = np.random.default_rng(seed)
    weights, means, covariances = (rng.normal(size=array.shape) for array in mixtures.arrays().values())
    weights -= weights.mean(axis=1, keepdims=True)
    return {"d_weights": weights, "d_means": means, "d_covariances": covariances + covariances.mT}


def moved(mixtures, change, step):
    return Mixtures(**{name: array + step * change[f"d_{name}"] for name, array in mixtures.arrays().items()})


def differential(mixtures, change):
    return (embed(moved(mixtures, change, 1e-5)) - embed(moved(mixtures, change, -1e-5))) / 2e-5


@given(batches)
def test_theorem_4_the_layout_is_equation_15_and_positive_definite(mixtures):
    for matrix, weights, means, covariances in zip(embed(mixtures), *mixtures.arrays().values(), strict=True):
        a = block_diag(*(c + w * np.outer(m, m) for w, m, c in zip(weights, means, covariances, strict=True)))
        x = block_diag(*(weights[:, None] * means)[..., None])
        np.testing.assert_allclose(matrix, np.block([[a, x], [x.T, np.diag(weights)]]))
        assert np.linalg.eigvalsh(matrix)[0] > 0


@given(batches)
def test_theorem_5_the_line_element_is_the_induced_metric(mixtures):
    change = direction(mixtures, 0)
    relative = np.linalg.solve(embed(mixtures), differential(mixtures, change))
    np.testing.assert_allclose(
        line_element(mixtures, **change), np.linalg.trace(relative @ relative) / 2, rtol=1e-7
    )


@given(batches)
def test_theorem_6_the_embedding_is_one_to_one(mixtures):
    back = unembed(embed(mixtures), n_components=mixtures.n_components)
    for name, array in mixtures.arrays().items():
        np.testing.assert_allclose(back.arrays()[name], array, atol=1e-13)


@pytest.mark.parametrize(("k", "n"), [(1, 1), (2, 3), (4, 2)])
def test_theorem_6_the_image_has_the_stated_dimension(k, n):
    mixture = random_mixtures(0, 1, k, n)
    tangents = [differential(mixture, direction(mixture, seed)).ravel() for seed in range(40)]
    assert np.linalg.matrix_rank(tangents, tol=1e-6) == k * (n + 1) * (n + 2) // 2 - 1


@given(batches)
def test_theorem_6_small_steps_keep_their_length(mixtures):
    change = direction(mixtures, 0)
    before, after = (moved(mixtures, change, step) for step in (-5e-6, 5e-6))
    lengths = 1e-5 * np.sqrt(2 * line_element(mixtures, **change))
    np.testing.assert_allclose(distance_riemann(embed(before), embed(after)), lengths, rtol=1e-5)
    np.testing.assert_allclose(pairwise(before, after, order="given").diagonal(), lengths, rtol=1e-5)


def test_theorem_6_geodesics_leave_the_image():
    middle = geodesic(*embed(random_mixtures(0, 2, 3, 2)), [0.5])
    with pytest.raises(InputError, match=r"weights\[0\] sums to 0\."):
        unembed(middle, n_components=3)
    assert unembed(middle, n_components=3, normalise=True).weights.sum() == pytest.approx(1)


def test_theorem_6_geodesics_stay_in_the_image_when_only_covariances_differ():
    ends, times = random_mixtures(0, 2, 3, 2), np.linspace(0, 1, 5)
    ends = Mixtures(np.full((2, 3), 1 / 3), ends.means[[0, 0]], ends.covariances)
    path = unembed(geodesic(*embed(ends), times), n_components=3)
    np.testing.assert_allclose(path.weights, 1 / 3)
    np.testing.assert_allclose(path.means, ends.means[[0] * 5])
    np.testing.assert_allclose(path.covariances, geodesic(*ends.covariances, times[:, None]))


def test_theorem_7_fails_for_the_density_of_the_mixture():
    """Weight moves between equal components: no Fisher–Rao distance is covered, yet the embedding moves."""
    pair = Mixtures([[0.5, 0.5], [0.9, 0.1]], np.ones((2, 2, 1)), np.ones((2, 2, 1, 1)))
    points = np.linspace(-5, 5, 50)[:, None]
    np.testing.assert_allclose(*(model.score_samples(points) for model in pair.to_sklearn()))
    assert distance_riemann(*embed(pair)) == pytest.approx(np.hypot(np.log(1.8), np.log(0.2)))
    assert line_element(pair, d_weights=[1, -1])[0] == pytest.approx(4)


def test_bad_arguments_are_named():
    mixtures = random_mixtures(0, 2, 2, 2)
    with pytest.raises(InputError, match="n_components=4"):
        unembed(embed(mixtures), n_components=4)
    with pytest.raises(InputError, match=r"matrices\[0, 0, 1\] is .* 3 components has 0"):
        unembed(embed(mixtures), n_components=3)
    with pytest.raises(InputError, match=r"d_means has the shape \(3,\)"):
        line_element(mixtures, d_means=np.ones(3))
    with pytest.raises(InputError, match=r"Give a gmmtex\.Mixtures"):
        embed(mixtures.means)
