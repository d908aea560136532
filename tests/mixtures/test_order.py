from itertools import permutations

import numpy as np

from gmmtex import Mixtures
from gmmtex.mixtures.order import sort_components
from tests.samples import random_mixtures


def test_components_move_whole_into_rising_order():
    mixtures = random_mixtures(0, 1, 6, 3)
    order = np.argsort(mixtures.means[0, :, 0])
    for name, array in sort_components(mixtures).arrays().items():
        np.testing.assert_array_equal(array, mixtures.arrays()[name][:, order])


def test_ties_are_broken_by_mean_then_weight_then_covariance():
    weights, means = np.array([0.4, 0.1, 0.25, 0.25]), np.array([[0, 1], [0, 2], [0, 2], [0, 2]])
    covariances = np.array([9, 9, 1, 2])[:, None, None] * np.eye(2)
    labels = np.array(list(permutations(range(4))))
    ordered = sort_components(Mixtures(weights[labels], means[labels], covariances[labels]))
    for array, expected in zip(ordered.arrays().values(), (weights, means, covariances), strict=True):
        assert (array == expected).all()
