"""The one way from images to embedded mixtures, for every config and every command."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any

import numpy as np

from gmmtex.arrays import Arrays, count, flatten, join, nest, slices
from gmmtex.config.schema import Config
from gmmtex.datasets.collection import Collection
from gmmtex.estimators import tasks
from gmmtex.estimators.tasks import ByView
from gmmtex.features.regions import REGIONS
from gmmtex.images.pictures import Demands, Picture
from gmmtex.runtime.cache import Cache, key_of
from gmmtex.runtime.parallel import run_tasks, single_threaded
from gmmtex.runtime.stopwatch import Stopwatch

# Pictures come in the order of their digests, so the first ones are a random sample.
SAMPLED_PICTURES = 128  # anchors are learned from at most this many training images
REDUCED_PICTURES = 1000  # and a measure's reduction from this many
LARGEST_CHUNK = 16


@dataclass(frozen=True)
class Learned:
    """All that the stages before the classifier take from training images, by view."""

    anchors: ByView
    """What the mixture fit learned; empty arrays for a fit that learns nothing."""
    reductions: ByView
    """What the measure learned; likewise."""
    key: str = ""
    """The identity of the training images, where they matter."""

    def only(self, views: Sequence[str]) -> "Learned":
        return Learned({v: self.anchors[v] for v in views}, {v: self.reductions[v] for v in views}, self.key)


@dataclass
class Pipeline:
    config: Config
    n_jobs: int | None = -1
    cache: Cache = field(default_factory=Cache.off)
    stopwatch: Stopwatch = field(default_factory=Stopwatch)
    repairs: dict[str, int] = field(default_factory=dict)
    """The number of degenerate fits that were repaired, by picture."""

    @property
    def demands(self) -> Demands:
        config = self.config
        side = config.features.smallest_side
        return Demands(config.dataset.preparation, REGIONS[config.regions], side, config.dataset.skip_bad)

    @property
    def n_regions(self) -> int:
        """How many mixtures an image has in each view."""
        return len(REGIONS[self.config.regions](np.empty((2, 2)))) * self.config.features.n_zooms

    @cached_property
    def mixture_key(self) -> str:
        """The identity of every setting that the mixtures depend on."""
        config = self.config
        return key_of(
            config.dataset.resize, config.regions, config.features, config.mixture, config.splits.seed
        )

    def read(self) -> Collection:
        """The config's images, checked; a public set is downloaded if it is missing."""
        with self.stopwatch.stage("read"):
            return self.config.dataset.read(self.demands, self.n_jobs)

    def learn(self, training: Sequence[Picture]) -> Learned:
        """The anchors and reductions that these training images give."""
        config, views = self.config, self.config.features.views
        anchors: ByView = {view: {} for view in views}
        reductions, key = anchors, key_of([picture.digest for picture in training]) if config.learns else ""
        if config.mixture.sample_size:
            anchors = self.remember(
                key_of("anchors", self.mixture_key, key), partial(self._anchors, training)
            )
        if config.measure.learns:
            learn = partial(self._reductions, training, anchors)
            reductions = self.remember(key_of("reductions", self.mixture_key, config.measure, key), learn)
        return Learned(anchors, reductions, key)

    def fit(self, pictures: Sequence[Picture], anchors: ByView) -> list[ByView]:
        """Each picture's mixtures. Those that no training image affects are cached one picture at a time."""
        cache = Cache.off() if self.config.mixture.sample_size else self.cache
        with self.stopwatch.stage("fit"):
            keys = [key_of("mixtures", self.mixture_key, list(anchors), p.digest) for p in pictures]
            found = {key: nest(stored) for key in keys if (stored := cache.get(key))}
            missing = {key: picture for key, picture in zip(keys, pictures, strict=True) if key not in found}
            chunks = self._spread(
                partial(tasks.fit, self.config, anchors), list(missing.values()), "mixtures"
            )
            for by_view, key in zip((item for chunk in chunks for item in chunk), missing, strict=True):
                found[key] = by_view
                cache.put(key, flatten(by_view))
        for key, picture in zip(keys, pictures, strict=True):
            self.repairs[picture.name] = sum(int(arrays["repairs"][0]) for arrays in found[key].values())
        return [found[key] for key in keys]

    def embed(self, pictures: Sequence[Picture], learned: Learned) -> ByView:
        """What the measure keeps of each region's mixture, in each view of `learned`."""
        with self.stopwatch.stage("embed"):
            if self.config.mixture.sample_size:  # only the embeddings of these large mixtures are kept
                work = partial(tasks.fit_and_embed, self.config, learned.anchors, learned.reductions)
                chunks = self._spread(work, pictures, "mixtures")
            else:
                work = partial(tasks.embed, self.config, learned.reductions)
                chunks = self._spread(
                    work, self.fit(pictures, learned.anchors), "", largest=8 * LARGEST_CHUNK
                )
            return nest(_stack(map(flatten, chunks), len(pictures) * self.n_regions))

    def thumbnails(self, pictures: Sequence[Picture]) -> list[bytes]:
        return [small for chunk in self._spread(tasks.thumbnails, pictures, "thumbnails") for small in chunk]

    def _anchors(self, training: Sequence[Picture]) -> ByView:
        fit, sampled = self.config.mixture, training[:SAMPLED_PICTURES]
        with self.stopwatch.stage("fit"):
            draw = partial(tasks.sample, self.config, -(-fit.sample_size // len(sampled)))
            samples = join(list(self._spread(draw, sampled, "anchors")))
            learn = partial(fit.learn, seed=tasks.seed_of(self.config))
            return dict(
                zip(samples, run_tasks(learn, list(samples.values()), n_jobs=self.n_jobs), strict=True)
            )

    def _reductions(self, training: Sequence[Picture], anchors: ByView) -> ByView:
        fitted = self.fit(training[:REDUCED_PICTURES], anchors)
        with self.stopwatch.stage("embed"), single_threaded():
            return {view: self.config.measure.learn(tasks.mixtures_in(fitted, view)) for view in anchors}

    def remember(self, key: str, compute: Callable[[], ByView]) -> ByView:
        return nest(self.cache.remember(key, lambda: flatten(compute())))

    def _spread(
        self, work: Callable[[Any], Any], items: Sequence[Any], label: str, largest: int = LARGEST_CHUNK
    ) -> Iterator[Any]:
        chunks = [items[rows] for rows in slices(len(items), min(largest, len(items) // 16 + 1))]
        return run_tasks(work, chunks, n_jobs=self.n_jobs, label=label)


def _stack(chunks: Iterator[Arrays], rows: int) -> Arrays:
    """`join`, without holding the chunks and their copy at once."""
    stacked: Arrays = {}
    start = 0
    for chunk in chunks:
        stacked = stacked or {name: np.empty((rows, *a.shape[1:]), a.dtype) for name, a in chunk.items()}
        for name, array in chunk.items():
            stacked[name][start : start + len(array)] = array
        start += count(chunk)
    return stacked
