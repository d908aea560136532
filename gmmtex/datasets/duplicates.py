"""Copies and repeated shots among many pictures, without comparing every pair."""

from collections.abc import Iterator, Sequence

import numpy as np

from gmmtex.arrays import Bools, Floats, Indices, slices
from gmmtex.datasets.sketches import Sketch, are_shots_of_one, keys_of, shared_detail

CANDIDATES = 4
"""How many of its nearest pictures each is compared with."""
CELL = 512
CELLS_PER_KEY = 8
"""Among more than `CELL * CELLS_PER_KEY` keys, each meets only about that many others."""


class Partition:
    """Items that are joined into groups. SciPy's takes a third of a second to import."""

    def __init__(self, size: int) -> None:
        self._parents = list(range(size))

    def first_of(self, item: int) -> int:
        """The first member of the item's group."""
        parents = self._parents
        while parents[item] != item:
            parents[item] = parents[parents[item]]
            item = parents[item]
        return item

    def join(self, one: int, other: int) -> None:
        low, high = sorted((self.first_of(one), self.first_of(other)))
        self._parents[high] = low

    def groups(self) -> Indices:
        """Each item's group, numbered by first member."""
        return np.unique([self.first_of(item) for item in range(len(self._parents))], return_inverse=True)[1]


def find_duplicates(digests: Sequence[str], sketches: Sequence[Sketch] | None) -> list[tuple[int, int]]:
    """Pairs of pictures with the same pixels or, given sketches, the same surface: enough to connect them."""
    first: dict[str, int] = {}
    pairs = [(first[digest], i) for i, digest in enumerate(digests) if first.setdefault(digest, i) != i]
    if sketches:
        distinct = list(first.values())
        pairs += [(distinct[i], distinct[j]) for i, j in _repeated_shots([sketches[i] for i in distinct])]
    return sorted(pairs)


def _repeated_shots(sketches: Sequence[Sketch]) -> Iterator[tuple[int, int]]:
    """In rounds, one picture standing for each group, so that its copies cannot hide its other shots."""
    keys, shared, partition = keys_of(sketches), shared_detail(sketches), Partition(len(sketches))
    standing, is_asking = np.arange(len(sketches)), np.ones(len(sketches), bool)
    tried: set[tuple[int, int]] = set()
    while is_asking.any():
        grown = []
        for i, j in np.sort(standing[_nearest_pairs(keys[standing], is_asking)]).tolist():
            if (i, j) not in tried and partition.first_of(i) != partition.first_of(j):
                tried.add((i, j))
                if are_shots_of_one(sketches[i], sketches[j], shared):
                    partition.join(i, j)
                    grown.append(i)
                    yield i, j
        standing = np.unique([partition.first_of(i) for i in standing.tolist()])
        is_asking = np.isin(standing, [partition.first_of(i) for i in grown])


def _nearest_pairs(keys: Floats, is_asking: Bools) -> Indices:
    """For each key that is asking, its position beside those of the nearest keys. Nearest first."""
    best = np.full((len(keys), CANDIDATES), -np.inf, np.float32)
    nearest = np.tile(np.arange(len(keys))[:, None], CANDIDATES)
    for members in _cells(keys):
        others, places = keys[members], np.flatnonzero(is_asking[members])
        for band in slices(len(places), CELL):
            asking, rows = members[places[band]], np.arange(len(places[band]))
            likeness = keys[asking] @ others.T
            likeness[rows, places[band]] = -np.inf
            for _ in range(CANDIDATES):  # each takes the place of the worst so far, unless it is known
                top, worst = likeness.argmax(axis=1), best[asking].argmin(axis=1)
                is_new = (nearest[asking] != members[top, None]).all(axis=1)
                better = is_new & (likeness[rows, top] > best[asking, worst])
                best[asking[better], worst[better]] = likeness[rows, top][better]
                nearest[asking[better], worst[better]] = members[top[better]]
                likeness[rows, top] = -np.inf
    order = np.argsort(-best, axis=None, kind="stable")[: np.isfinite(best).sum()]
    return np.stack([order // CANDIDATES, nearest.ravel()[order]], axis=1)


def _cells(keys: Floats) -> list[Indices]:
    """Overlapping subsets that close keys share: each key goes to the random directions nearest to it."""
    if len(keys) <= CELL * CELLS_PER_KEY:
        return [np.arange(len(keys))]
    count = len(keys) * CELLS_PER_KEY // CELL
    directions = np.random.default_rng(0).standard_normal((keys.shape[1], count), np.float32)
    cells = np.concatenate(
        [
            np.argpartition(keys[band] @ directions, CELLS_PER_KEY)[:, :CELLS_PER_KEY].ravel()
            for band in slices(len(keys), CELL)
        ]
    )
    return np.split(np.argsort(cells, kind="stable") // CELLS_PER_KEY, np.cumsum(np.bincount(cells))[:-1])
