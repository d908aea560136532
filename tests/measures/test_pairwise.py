import numpy as np
import pytest
from joblib import parallel_config
from sklearn.neighbors import KNeighborsClassifier

from gmmtex import InputError, Mixtures, pairwise
from gmmtex.measures.base import Measure
from gmmtex.measures.spd import Spd
from gmmtex.measures.tiles import LONGEST_SECONDS, plan_tiles
from tests.samples import random_mixtures

A, B = random_mixtures(0, 6, 3, 2), random_mixtures(1, 4, 3, 2)


class CentredProduct(Measure):
    """The product of the first means' first coordinates, centred on the training side. Claims to be slow."""

    def learn(self, training):
        return {"centre": training.means[:, 0, 0].mean()}

    def embed(self, mixtures, learned):
        return {"x": mixtures.means[:, 0, 0] - learned["centre"]}

    def between(self, a, b):
        return np.outer(a["x"], b["x"])

    def seconds_per_pair(self, a, b):
        return 1e-5


def test_learns_from_the_training_side_and_fills_every_tile():
    a, b = random_mixtures(0, 211, 1, 1), random_mixtures(1, 97, 1, 1)
    x, y = a.means.ravel(), b.means.ravel()
    np.testing.assert_allclose(pairwise(a, b, measure=CentredProduct()), np.outer(x - y.mean(), y - y.mean()))
    np.testing.assert_allclose(pairwise(a, measure=CentredProduct()), np.outer(x - x.mean(), x - x.mean()))


@pytest.mark.parametrize("seconds_per_pair", [1e-8, 1e-6, 1e-3])
@pytest.mark.parametrize(
    ("rows", "columns", "mirror"), [(1, 9000, False), (9000, 2, False), (333, 333, True)]
)
def test_tiles_are_short_and_cover_each_pair_once(rows, columns, mirror, seconds_per_pair):
    covered = np.zeros((rows, columns))
    for tile in plan_tiles(rows, columns, seconds_per_pair, mirror=mirror):
        covered[tile] += 1
        assert covered[tile].size * seconds_per_pair <= 1.5 * LONGEST_SECONDS
    assert (covered[np.triu_indices(rows) if mirror else ...] == 1).all()


@pytest.mark.parametrize("order", ["sorted", "matched"])
def test_the_same_bits_for_any_number_of_jobs(order):
    mixtures = random_mixtures(0, 150, 3, 15)
    np.testing.assert_array_equal(
        pairwise(mixtures, order=order, n_jobs=3), pairwise(mixtures, order=order, n_jobs=1)
    )


def test_tiles_can_run_in_other_processes():
    mixtures = random_mixtures(0, 100, 3, 15)
    with parallel_config(backend="loky"):
        elsewhere = pairwise(mixtures, n_jobs=2)
    np.testing.assert_array_equal(elsewhere, pairwise(mixtures, n_jobs=1))


def test_serves_scikit_learn_as_a_precomputed_metric():
    labels, plain = np.arange(40) % 2, random_mixtures(0, 40, 2, 3)
    mixtures = Mixtures(plain.weights, plain.means + 100 * labels[:, None, None], plain.covariances)
    model = KNeighborsClassifier(3, metric="precomputed").fit(pairwise(mixtures[:30]), labels[:30])
    np.testing.assert_array_equal(model.predict(pairwise(mixtures[30:], mixtures[:30])), labels[30:])


def test_the_default_is_spd_with_matched_components():
    np.testing.assert_array_equal(pairwise(A, B), pairwise(A, B, measure=Spd(order="matched", epsilon=0)))


def test_an_empty_side_gives_an_empty_matrix():
    assert pairwise(A[:0], B, order="sorted").shape == (0, 4)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"a": A.means}, "a must be Mixtures, not ndarray"),
        ({"b": [B]}, "b must be Mixtures, not list"),
        ({"b": random_mixtures(0, 1, 3, 5)}, "a has 2 dimensions and b has 5"),
        ({"b": random_mixtures(0, 1, 4, 2)}, "a has 3 components and b has 4"),
        ({"measure": "sdp"}, "Did you mean 'spd'"),
        ({"order": "sort"}, "Did you mean 'sorted'"),
        ({"ordre": "sorted"}, "Did you mean 'order'"),
        ({"epsilon": -1}, "measure.epsilon"),
        ({"measure": Spd(), "order": "given"}, "takes no options"),
        ({"n_jobs": 0}, "cannot be 0"),
        ({"measure": lambda p, q: np.nan}, "nan between mixtures 0 and 0"),
    ],
)
def test_bad_arguments_are_named(arguments, message):
    with pytest.raises(InputError, match=message):
        pairwise(**{"a": A, **arguments})
