import copy
import pickle

import numpy as np
import pytest
from scipy.stats import multivariate_normal
from sklearn.mixture import GaussianMixture

from gmmtex import InputError, Mixtures
from tests.mixtures.points import clustered_points
from tests.samples import random_mixtures


@pytest.fixture
def arrays():
    return {name: array.copy() for name, array in random_mixtures(0, 4, 3, 2).arrays().items()}


@pytest.mark.parametrize(
    ("name", "index", "value", "message"),
    [
        ("means", (2, 1, 0), np.nan, r"means\[2, 1, 0\] is nan"),
        ("covariances", (3, 0, 1, 1), np.inf, r"covariances\[3, 0, 1, 1\] is inf"),
        ("weights", 1, [0.5, 0.5, 0], r"weights\[1, 2\] is 0"),
        ("weights", 1, [1, 0.5, -0.5], r"weights\[1, 2\] is -0.5"),
        ("weights", 2, [0.5, 0.3, 0.3], r"weights\[2\] sums to 1.1"),
        ("covariances", (1, 2), [[1, 0.5], [0, 1]], r"covariances\[1, 2\] is not symmetric"),
        ("covariances", (1, 2), [[1, 2], [2, 1]], r"covariances\[1, 2\] is not positive.*eigenvalue is -1 "),
        ("covariances", (3, 1), [[1, 1], [1, 1]], r"covariances\[3, 1\] is not positive definite"),
    ],
)
def test_a_bad_entry_is_named(arrays, name, index, value, message):
    arrays[name][index] = value
    with pytest.raises(InputError, match=message):
        Mixtures(**arrays)


@pytest.mark.parametrize("name", ["weights", "means", "covariances"])
@pytest.mark.parametrize("cut", [0, np.s_[:2], np.s_[:, :2]])
def test_wrong_shapes_are_refused(arrays, name, cut):
    with pytest.raises(InputError, match=r"Give \(N, K\)"):
        Mixtures(**arrays | {name: arrays[name][cut]})


@pytest.mark.parametrize("weights", [[[1.0], [0.5, 0.5]], "text", None, [[1j]]])
def test_other_things_than_real_arrays_are_refused(arrays, weights):
    with pytest.raises(InputError, match="weights must be a rectangular array of real numbers"):
        Mixtures(**arrays | {"weights": weights})


def test_valid_arrays_keep_their_bits(reference_pairs):
    for mixtures in reference_pairs[:2]:
        np.testing.assert_equal(Mixtures(**mixtures.arrays()).arrays(), mixtures.arrays())


def test_nothing_can_change_a_batch(arrays):
    mixtures, before = Mixtures(**arrays), copy.deepcopy(arrays)
    for array in arrays.values():
        array[...] = np.nan
    np.testing.assert_equal(mixtures.arrays(), before)
    for batch in mixtures, mixtures[[1, 0]], pickle.loads(pickle.dumps(mixtures)):
        assert not any(array.flags.writeable for array in (*batch.arrays().values(), batch.cholesky))
    with pytest.raises(AttributeError, match="cannot be changed"):
        mixtures.covariances = before["covariances"]


def test_indexing_keeps_the_batch_axis():
    mixtures = random_mixtures(0, 4, 3, 2)
    assert mixtures[-1].means.shape == (1, 3, 2)
    np.testing.assert_equal(Mixtures.concatenate(list(mixtures)).arrays(), mixtures.arrays())


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("covariance_type", ["full", "tied", "diag", "spherical"])
def test_scikit_learns_models_keep_their_density(covariance_type, dtype):
    sets = clustered_points(0, 2, 300, 4, 3).astype(dtype)
    models = [GaussianMixture(3, covariance_type=covariance_type, random_state=0).fit(x) for x in sets]
    mixtures = Mixtures.from_sklearn(models)
    np.testing.assert_allclose(mixtures.weights.sum(axis=1), 1, rtol=1e-12)
    np.testing.assert_equal(Mixtures.from_sklearn(models[1]).arrays(), mixtures[1].arrays())
    for model, back, points in zip(models, mixtures.to_sklearn(), sets, strict=True):
        tolerance = 1e4 * np.finfo(dtype).eps
        np.testing.assert_allclose(back.score_samples(points), model.score_samples(points), atol=tolerance)


def test_converted_models_score_and_sample():
    mixtures = random_mixtures(1, 1, 3, 2)
    (model,) = mixtures.to_sklearn()
    points, _ = model.set_params(random_state=0).sample(20_000)
    parts = zip(*(array[0] for array in mixtures.arrays().values()), strict=True)
    density = sum(
        weight * multivariate_normal(mean, covariance).pdf(points) for weight, mean, covariance in parts
    )
    np.testing.assert_allclose(model.score_samples(points), np.log(density))
    np.testing.assert_allclose(points.mean(axis=0), mixtures.weights[0] @ mixtures.means[0], atol=0.05)


def test_unfitted_and_unequal_models_are_named():
    small, large = (random_mixtures(0, 1, k, 2).to_sklearn()[0] for k in (2, 3))
    with pytest.raises(InputError, match=r"models\[1\] .* not a fitted GaussianMixture"):
        Mixtures.from_sklearn([small, GaussianMixture()])
    with pytest.raises(InputError, match=r"models\[1\] has .*\(3, 2\)"):
        Mixtures.from_sklearn([small, large])
    with pytest.raises(InputError, match="models is empty"):
        Mixtures.from_sklearn([])
