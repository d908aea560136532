import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gmmtex.datasets.collection import Collection
from gmmtex.datasets.splits import Splits
from gmmtex.errors import InputError


def collection(sizes, groups=None):
    labels = np.repeat(np.arange(len(sizes)), sizes)
    groups = np.arange(len(labels)) if groups is None else np.unique(groups, return_inverse=True)[1]
    return Collection([], labels, [f"class{n}" for n in range(len(sizes))], groups, [], {})


@pytest.mark.parametrize(("train", "expected"), [(0.8, [65, 32, 2]), (0.01, [1, 1, 1]), (2, [2, 2, 2])])
def test_each_class_gets_its_quota(train, expected):
    images = collection([81, 40, 3])
    splits = Splits(train=train, repeats=4).draw(images)
    assert all(np.bincount(images.labels[split.train]).tolist() == expected for split in splits)
    assert len({split.train.tobytes() for split in splits}) == 4


@given(st.integers(0, 1000))
def test_no_group_is_on_both_sides_and_every_class_trains(seed):
    images = collection([30, 20, 10], np.random.default_rng(seed).integers(25, size=60))
    for split in Splits(train=0.6, repeats=3, seed=seed).draw(images):
        assert sorted([*split.train, *split.test]) == list(range(60))
        assert not set(images.groups[split.train]) & set(images.groups[split.test])
        assert set(images.labels[split.train]) == {0, 1, 2}


def test_the_seed_alone_decides():
    first, longer, other = (
        Splits(repeats=n, seed=s).draw(collection([9, 9])) for n, s in [(1, 0), (5, 0), (1, 1)]
    )
    assert first[0].train.tolist() == longer[0].train.tolist() != other[0].train.tolist()


def test_classes_that_are_too_small(caplog):
    with pytest.raises(InputError, match=r"class1 has 5\. Add images, or lower --train"):
        Splits(train=5).draw(collection([6, 5]))
    with pytest.raises(InputError, match="gmmtex train"):
        Splits().draw(collection([1, 1]))
    Splits().draw(collection([5, 1]))
    assert "never tested" in caplog.text
