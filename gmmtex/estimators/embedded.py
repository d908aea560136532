"""Embedded images, as a head takes them: as vectors, or as distances to a gallery."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Self

import numpy as np

from gmmtex.arrays import Arrays, ByView, Floats, Indices, count, slices, take
from gmmtex.heads.base import Views
from gmmtex.measures.base import Measure
from gmmtex.measures.search import nearest_distances
from gmmtex.measures.tiles import distance_matrix
from gmmtex.runtime.cache import Key
from gmmtex.runtime.workspace import Workspace

HELD_DISTANCES = 8192**2  # more than this are computed for each split, and never held at once
CACHED_BLOCK = 2048  # mixtures a side, so that an interrupted run repeats seconds of work


@dataclass(frozen=True)
class Embedded:
    """Some of the images in `source`."""

    measure: Measure
    source: ByView
    """Each array starts with the axes (images, mixtures)."""
    images: Indices
    tables: dict[str, Floats] = field(default_factory=dict)
    """By view, the distances among all of `source`, if they were computed ahead for several splits."""

    @classmethod
    def of(cls, measure: Measure, source: ByView) -> Self:
        return cls(measure, source, np.arange(count(next(iter(source.values())))))

    def take(self, images: Indices | slice) -> Self:
        return replace(self, images=self.images[images])

    def arrays(self, view: str) -> Arrays:
        is_whole = np.array_equal(self.images, np.arange(count(self.source[view])))
        return self.source[view] if is_whole else take(self.source[view], self.images)

    def n_mixtures(self, view: str) -> int:
        """How many an image has: one for each region and scale."""
        return next(iter(self.source[view].values())).shape[1]

    def for_head(
        self, views: Iterable[str], gallery: "Embedded | None", n_jobs: int | None, nearest: int | None = None
    ) -> Views:
        """Without a gallery, the vectors; otherwise the distances to it."""
        if gallery is None:
            return {view: self.arrays(view)["vectors"] for view in views}
        return {view: self.distances(view, gallery, n_jobs, nearest) for view in views}

    def distances(self, view: str, to: "Embedded", n_jobs: int | None, nearest: int | None = None) -> Floats:
        """(images, mixtures, images of `to`, mixtures); with `nearest`, all but so many may be infinite."""
        n, shape = self.n_mixtures(view), (len(self.images), len(to.images))
        if view in self.tables and to.tables is self.tables:
            matrix = self.tables[view].take(_spread(self.images, n), 0).take(_spread(to.images, n), 1)
        else:
            is_square = to.source is self.source and np.array_equal(to.images, self.images)
            compute = partial(nearest_distances, k=nearest) if nearest else distance_matrix
            matrix = compute(
                self.measure, self._rows(view), None if is_square else to._rows(view), n_jobs=n_jobs
            )
        return matrix.reshape(shape[0], n, shape[1], n)

    @property
    def is_worth_tabulating(self) -> bool:
        return sum((len(self.images) * self.n_mixtures(view)) ** 2 for view in self.source) <= HELD_DISTANCES

    def tabulated(self, key: Key, digests: Sequence[str], work: Workspace) -> Self:
        """With the distances among all images, through the cache."""
        return replace(self, tables={view: self.table(view, key, digests, work) for view in self.source})

    def table(
        self, view: str, key: Key, digests: Sequence[str], work: Workspace, out: Floats | None = None
    ) -> Floats:
        n = self.n_mixtures(view)
        table = np.empty((len(digests) * n,) * 2) if out is None else out
        blocks, bands = (
            table.reshape(len(digests), n, len(digests), n),
            slices(len(digests), CACHED_BLOCK // n + 1),
        )

        def compute(rows: slice, columns: slice) -> Arrays:
            return {"distances": self.take(rows).distances(view, self.take(columns), work.n_jobs)}

        for rows in bands:
            for columns in bands:
                if self.measure.is_symmetric and columns.start < rows.start:
                    blocks[rows, :, columns] = blocks[columns, :, rows].transpose(2, 3, 0, 1)
                else:
                    own = key.add("distances", view, digests[rows], digests[columns])
                    blocks[rows, :, columns] = work.cache.remember(own, partial(compute, rows, columns))[
                        "distances"
                    ]
        return table

    def pruned(
        self, k: int, searches: Sequence[tuple[Indices, Indices]], groups: Indices, n_jobs: int | None
    ) -> Self:
        """With only the distances that are among the k nearest, of another group, in a search (from, to)."""
        [view] = self.source
        n = self.n_mixtures(view)
        splits = [(_spread(rows, n), _spread(columns, n)) for rows, columns in searches]
        table = nearest_distances(
            self.measure, self._rows(view), k=k, splits=splits, groups=groups.repeat(n), n_jobs=n_jobs
        )
        return replace(self, tables={view: table})

    def _rows(self, view: str) -> Arrays:
        return {name: array.reshape(-1, *array.shape[2:]) for name, array in self.arrays(view).items()}


def _spread(images: Indices, n: int) -> Indices:
    return (images[:, None] * n + np.arange(n)).ravel()
