import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.neighbors import KNeighborsClassifier

from gmmtex.heads.vote import NeighbourVote, vote


def winners(labels, distances, k):
    """`distances` is (images, regions, gallery)."""
    return vote(np.array(distances, float)[..., None], np.array(labels), k).decision.argmax(axis=1).tolist()


@given(st.integers(0, 1000))
def test_without_ties_it_is_a_majority_of_scikit_learns_votes(seed):
    distances, labels = np.random.default_rng(seed).random((10, 3, 20)), np.arange(20) % 2
    oracle = KNeighborsClassifier(5, metric="precomputed").fit(np.ones((20, 20)), labels)
    majority = oracle.predict(distances.reshape(30, 20)).reshape(10, 3).sum(axis=1) >= 2
    assert winners(labels, distances, 5) == majority.astype(int).tolist()


@pytest.mark.parametrize(
    ("distances", "k", "winner"),
    [
        ([[1, 9, 3, 4]], 4, 1),  # two votes each: the smaller sum
        ([[2, 3, 1, 4]], 4, 1),  # equal sums: the nearest neighbour
        ([[1, 1, 1, 1]], 1, 0),  # equal distances: the first in the gallery
        ([[5, 9, 9, 9], [9, 9, 4, 9]], 1, 1),  # one region each: the smaller sum
        ([[1, 2, 9, 3], [1, 2, 9, 3], [9, 8, 0, 0]], 3, 0),  # regions count, not neighbours
        ([[3, 3, 1, 2]], 50, 1),  # more neighbours than there are
    ],
)
def test_ties(distances, k, winner):
    assert winners([0, 0, 1, 1], [distances], k) == [winner]
    assert winners([1, 1, 0, 0], [distances], k) == [1 - winner]


@given(st.integers(0, 1000))
def test_renaming_classes_changes_nothing(seed):
    rng = np.random.default_rng(seed)
    distances, labels, renamed = rng.integers(4, size=(30, 4, 12)), np.arange(12) % 4, rng.permutation(4)
    assert winners(renamed[labels], distances, 4) == renamed[winners(labels, distances, 4)].tolist()


def test_a_held_out_image_is_judged_without_its_group():
    places, labels, groups = np.array([0, 0.1, 1, 2, 9]), np.array([0, 0, 1, 1, 0]), np.array([0, 0, 1, 1, 2])
    fitted = NeighbourVote(neighbours=1).fit(abs(places[:, None] - places), labels, groups).fitted_
    assert fitted.held.tolist() == [0, 1, 4]
    assert fitted.held_predictions.tolist() == [1, 1, 1]
