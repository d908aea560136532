"""Distances between the regions of two sets of images, computed when a classifier asks for them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial

import numpy as np

from gmmtex.arrays import Arrays, Floats, Indices, slices, take
from gmmtex.datasets.collection import Collection
from gmmtex.estimators.pipeline import Learned, Pipeline
from gmmtex.estimators.tasks import ByView
from gmmtex.heads.base import Training
from gmmtex.images.pictures import Picture
from gmmtex.measures.search import nearest_distances
from gmmtex.measures.tiles import distance_matrix
from gmmtex.runtime.cache import key_of

HELD_DISTANCES = 8192**2  # more than this are streamed, and never held at once
ANCHORED_DISTANCES = 2048**2  # more are quicker to compute again from the cached embeddings than to store
BAND_DISTANCES = 2**23  # test images are judged in bands of about this many distances
CACHED_BLOCK = 2048  # regions a side, so that an interrupted run repeats seconds of work

Lookup = Callable[[int, Indices, Indices], Floats]
"""One view's distances from some regions to others."""


@dataclass
class Side:
    """Images whose mixtures are fitted and embedded only if a distance turns out not to be cached."""

    pipeline: Pipeline
    learned: Learned
    pictures: Sequence[Picture]

    @cached_property
    def embedded(self) -> ByView:
        pipeline, learned = self.pipeline, self.learned
        embed = partial(pipeline.embed, self.pictures, learned)
        if not pipeline.config.mixture.sample_size:
            return embed()
        settings = pipeline.mixture_key, pipeline.config.measure, learned.key, list(learned.anchors)
        return pipeline.remember(key_of("embedded", settings, [p.digest for p in self.pictures]), embed)

    @property
    def size(self) -> int:
        return len(self.pictures) * self.pipeline.n_regions

    def arrays(self, view: int, regions: Indices | slice = slice(None)) -> Arrays:
        return take(self.embedded[self.pipeline.config.features.views[view]], regions)

    def identity(self, regions: slice) -> object:
        n = self.pipeline.n_regions
        pictures = self.pictures[regions.start // n : -(-regions.stop // n)]
        return regions.start % n, regions.stop - regions.start, [picture.digest for picture in pictures]


def measured(pipeline: Pipeline, a: Arrays, b: Arrays | None, *, nearest: int | None = None) -> Floats:
    """The distances from `a` to `b`, or within `a`; with `nearest`, only that many per row are sure to be."""
    compute = partial(nearest_distances, k=nearest) if nearest else distance_matrix
    with pipeline.stopwatch.stage("distances"):
        return compute(pipeline.config.measure, a, b, n_jobs=pipeline.n_jobs)


def streamed(rows: Side, columns: Side, *, nearest: int | None = None) -> Lookup:
    """Computes each request afresh, and holds nothing."""

    def lookup(view: int, some_rows: Indices, some_columns: Indices) -> Floats:
        is_square = rows is columns and np.array_equal(some_rows, some_columns)
        b = None if is_square else columns.arrays(view, some_columns)
        return measured(rows.pipeline, rows.arrays(view, some_rows), b, nearest=nearest)

    return lookup


@dataclass
class Table:
    """Computes a view's whole matrix at the first request, through the cache, and answers from that."""

    rows: Side
    columns: Side
    matrices: dict[int, Floats] = field(default_factory=dict)

    def __call__(self, view: int, rows: Indices, columns: Indices) -> Floats:
        return self.matrix(view).take(rows, axis=0).take(columns, axis=1)

    def matrix(self, view: int) -> Floats:
        if view not in self.matrices:
            with self.rows.pipeline.stopwatch.stage("distances"):
                self.matrices[view] = self.fill(view, np.empty((self.rows.size, self.columns.size)))
        return self.matrices[view]

    def fill(self, view: int, matrix: Floats) -> Floats:
        mirror = self.rows is self.columns and self.rows.pipeline.config.measure.is_symmetric
        for rows in slices(self.rows.size, CACHED_BLOCK):
            for columns in slices(self.columns.size, CACHED_BLOCK):
                is_known = mirror and columns.start < rows.start
                matrix[rows, columns] = (
                    matrix[columns, rows].T if is_known else self._block(view, rows, columns)
                )
        return matrix

    def prune(self, view: int, k: int, splits: Sequence[tuple[Indices, Indices]]) -> None:
        """Settle for the distances that can be among the k nearest in some split."""
        pipeline = self.rows.pipeline
        with pipeline.stopwatch.stage("distances"):
            measure, embedded = pipeline.config.measure, self.rows.arrays(view)
            self.matrices[view] = nearest_distances(
                measure, embedded, k=k, splits=splits, n_jobs=pipeline.n_jobs
            )

    def _block(self, view: int, rows: slice, columns: slice) -> Floats:
        def compute() -> Arrays:
            b = None if is_square else self.columns.arrays(view, columns)
            return {"distances": measured(pipeline, self.rows.arrays(view, rows), b)}

        pipeline, is_square = self.rows.pipeline, self.rows is self.columns and rows == columns
        settings = pipeline.mixture_key, pipeline.config.measure, self.rows.learned.key, view, is_square
        key = key_of("distances", settings, self.rows.identity(rows), self.columns.identity(columns))
        return pipeline.cache.remember(key, compute)["distances"]


def is_worth_holding(rows: Side, columns: Side) -> bool:
    most = ANCHORED_DISTANCES if rows.pipeline.config.mixture.sample_size else HELD_DISTANCES
    return rows.size * columns.size * len(rows.learned.anchors) <= most


def lookup_between(rows: Side, columns: Side, *, nearest: int | None = None) -> Lookup:
    return (
        Table(rows, columns) if is_worth_holding(rows, columns) else streamed(rows, columns, nearest=nearest)
    )


def training_of(pipeline: Pipeline, collection: Collection, images: Indices, lookup: Lookup) -> Training:
    n_views = len(pipeline.config.features.views)
    return Training(collection.labels[images], collection.groups[images], pipeline.n_regions, n_views, lookup)
