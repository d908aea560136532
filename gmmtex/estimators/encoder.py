"""From an image to its embedded mixtures: describe, pool, embed."""

import hashlib
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import accumulate, chain, islice, pairwise
from typing import NamedTuple, Self

import numpy as np

from gmmtex.arrays import Bools, ByView, Floats, Pixels
from gmmtex.config.schema import Config
from gmmtex.errors import InputError
from gmmtex.features.base import Features
from gmmtex.features.regions import REGIONS
from gmmtex.images.image import Image
from gmmtex.images.pictures import Picture
from gmmtex.images.pixel_format import PixelFormat
from gmmtex.measures.base import Measure
from gmmtex.mixtures.base import MixtureFit
from gmmtex.mixtures.batch import Mixtures

POOLED_TOGETHER = 4
"""Images share the many small steps of an anchored fit, which hold the GIL."""


class WeightedPoints(NamedTuple):
    """What one mixture is fitted to."""

    points: Floats
    weights: Floats | None


Described = dict[str, list[WeightedPoints]]
"""By view, a set of points for each region and scale."""


@dataclass(frozen=True)
class EncoderState:
    """All that is learned before the head."""

    pixel_format: PixelFormat
    anchors: ByView
    """What the mixture fit learned, for each view in use; no arrays if it learns nothing."""
    reductions: ByView
    """What the measure learned; likewise."""
    identity: str = ""
    """The features' own, at training."""

    def check(self, features: Features) -> None:
        if features.identity != self.identity:
            raise InputError(
                "The network's weights have changed since training. Restore them, or train again."
            )


@dataclass(frozen=True)
class Encoder:
    """A config's parts with their fitted state. Its methods are pure, and run on any thread or machine."""

    regions: str
    features: Features
    mixture: MixtureFit
    measure: Measure
    seed: int
    state: EncoderState

    @classmethod
    def of(cls, config: Config, state: EncoderState) -> Self:
        features = config.features.for_bands(state.pixel_format.bands)
        state.check(features)
        mixture = config.mixture.for_pairing() if config.measure.pairs_in_order else config.mixture
        seed = 0 if mixture.sample_size and features.reference_images else mixture.seed_in(config.splits.seed)
        return cls(config.regions, features, mixture, config.measure, seed, state)

    @property
    def views(self) -> list[str]:
        return list(self.state.anchors)

    def only(self, views: Iterable[str]) -> Self:
        """The encoder that spends nothing on other views."""
        anchors = {view: self.state.anchors[view] for view in views}
        reductions = {view: self.state.reductions[view] for view in anchors}
        return replace(self, state=replace(self.state, anchors=anchors, reductions=reductions))

    def describe(self, pictures: Sequence[Picture]) -> Iterator[Described]:
        return self.describe_images(picture.image(self.state.pixel_format) for picture in pictures)

    def describe_images(self, images: Iterable[Image]) -> Iterator[Described]:
        """As in the paper, no filter sees past its region's edge. Points on invalid pixels weigh nothing."""
        cut, masks = REGIONS[self.regions], deque[list[Bools | None]]()

        def regions() -> Iterator[Pixels]:
            for image in images:
                parts = cut(image.pixels)
                masks.append([None] * len(parts) if image.valid is None else list(cut(image.valid)))
                yield from parts

        found = self.features.describe_each(regions(), self.views)
        for first in found:
            described: Described = {view: [] for view in self.views}
            for valid, maps in zip(masks.popleft(), chain([first], found), strict=False):
                for view, sets in described.items():
                    sets += [WeightedPoints(m.points, m.weights(valid)) for m in maps[view]]
            yield described

    def pool(self, described: Described, identity: str) -> ByView:
        """A mixture for each set of points, with the count of `repairs` among them."""
        return self._pool_together([(described, identity)])[0]

    def _pool_together(self, images: Sequence[tuple[Described, str]]) -> list[ByView]:
        """The `repairs` are those of all these images."""
        pooled: list[ByView] = [{} for _ in images]
        seed_for = cache(self.seed_for)
        for view in self.views:
            points, weights = zip(
                *chain.from_iterable(described[view] for described, _ in images), strict=True
            )
            seeds = [
                seed_for(name, place) for described, name in images for place in range(len(described[view]))
            ]
            fit = self.features.fit_for(view) or self.mixture
            mixtures, repairs = fit.fit(points, seeds, self.state.anchors[view], weights)
            ends = accumulate((len(described[view]) for described, _ in images), initial=0)
            for own, (start, stop) in zip(pooled, pairwise(ends), strict=True):
                own[view] = {name: a[start:stop] for name, a in mixtures.arrays().items()}
                own[view]["repairs"] = np.array(repairs)
        return pooled

    def embed(self, pooled: Sequence[ByView]) -> ByView:
        """What the measure keeps of each mixture. Each array starts with the axes (images, mixtures)."""
        embedded = {}
        for view, reduction in self.state.reductions.items():
            arrays = self.measure.embed(mixtures_in(pooled, view), reduction)
            embedded[view] = {name: a.reshape(len(pooled), -1, *a.shape[1:]) for name, a in arrays.items()}
        return embedded

    def encode(self, pictures: Sequence[Picture]) -> ByView:
        """All three steps."""
        described = zip(self.describe(pictures), (picture.digest for picture in pictures), strict=True)
        size = POOLED_TOGETHER if self.mixture.sample_size else 1
        batches = iter(lambda: list(islice(described, size)), [])
        return self.embed(list(chain.from_iterable(map(self._pool_together, batches))))

    def seed_for(self, *identity: object) -> int:
        """A 32-bit seed from the run's seed and the thing's identity, and not from its place in a batch."""
        return int.from_bytes(hashlib.sha256(ascii((self.seed, *identity)).encode()).digest()[:4])


def mixtures_in(pooled: Sequence[ByView], view: str) -> Mixtures:
    """One view's mixtures of all the images, one image after another."""
    if len(shapes := {image[view]["means"].shape for image in pooled}) > 1:
        raise InputError(f"features: images give mixtures of the shapes {shapes}. Give each the same n.")
    parts = "weights", "means", "covariances"
    return Mixtures.unchecked(*(np.concatenate([image[view][part] for image in pooled]) for part in parts))
