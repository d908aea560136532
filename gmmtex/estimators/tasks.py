"""The work on one chunk of images. These functions are pure, and run on any thread or machine."""

import hashlib
from collections.abc import Sequence

import numpy as np

from gmmtex.arrays import Arrays, Floats
from gmmtex.config.schema import Config
from gmmtex.features.regions import REGIONS
from gmmtex.images.pictures import Picture
from gmmtex.mixtures.batch import Mixtures

ByView = dict[str, Arrays]


def seed_of(config: Config, *identity: object) -> int:
    """A 32-bit seed from the run's seed and the thing's identity, and not from its place in a batch."""
    return int.from_bytes(
        hashlib.sha256(ascii((config.mixture.seed_in(config.splits.seed), *identity)).encode()).digest()[:4]
    )


def describe(config: Config, views: Sequence[str], picture: Picture) -> dict[str, list[Floats]]:
    """For each view, the descriptors of each of the picture's regions, zoom by zoom."""
    described = [
        config.features.describe(region, views) for region in REGIONS[config.regions](picture.pixels())
    ]
    return {view: [points for region in described for points in region[view]] for view in views}


def sample(config: Config, per_picture: int, pictures: Sequence[Picture]) -> Arrays:
    """For each view, `per_picture` random descriptors of each picture."""
    views = config.features.views
    drawn: dict[str, list[Floats]] = {view: [] for view in views}
    for picture in pictures:
        rng = np.random.default_rng(seed_of(config, picture.digest))
        for view, point_sets in describe(config, views, picture).items():
            per_set = -(-per_picture // len(point_sets))
            drawn[view] += [points[rng.integers(len(points), size=per_set)] for points in point_sets]
    return {view: np.concatenate(points) for view, points in drawn.items()}


def fit(config: Config, anchors: ByView, pictures: Sequence[Picture]) -> list[ByView]:
    """Each picture's mixtures in each view of `anchors`, with the count of `repairs` among them."""
    fitted = []
    for picture in pictures:
        by_view, seeds = {}, list[int]()
        for view, point_sets in describe(config, list(anchors), picture).items():
            seeds = seeds or [seed_of(config, picture.digest, region) for region in range(len(point_sets))]
            mixtures, repairs = config.mixture.fit(point_sets, seeds, anchors[view])
            by_view[view] = {**mixtures.arrays(), "repairs": np.array([repairs])}
        fitted.append(by_view)
    return fitted


def mixtures_in(fitted: Sequence[ByView], view: str) -> Mixtures:
    """One view's mixtures of all the pictures, region after region."""
    parts = ("weights", "means", "covariances")
    return Mixtures.unchecked(
        *(np.concatenate([picture[view][part] for picture in fitted]) for part in parts)
    )


def embed(config: Config, reductions: ByView, fitted: Sequence[ByView]) -> ByView:
    """What the measure keeps of each mixture, in each view of `reductions`."""
    return {view: config.measure.embed(mixtures_in(fitted, view), r) for view, r in reductions.items()}


def fit_and_embed(config: Config, anchors: ByView, reductions: ByView, pictures: Sequence[Picture]) -> ByView:
    return embed(config, reductions, fit(config, anchors, pictures))


def thumbnails(pictures: Sequence[Picture]) -> list[bytes]:
    return [picture.thumbnail() for picture in pictures]
