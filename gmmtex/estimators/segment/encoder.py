"""From an image to the mixtures in windows round each of its points: describe, then pool."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from gmmtex.arrays import Arrays, Pixels
from gmmtex.config.schema import Config
from gmmtex.errors import InputError
from gmmtex.estimators.cached_views import describe_cached
from gmmtex.estimators.encoder import EncoderState
from gmmtex.features.dense import Dense
from gmmtex.heads.segment.marks import Windows
from gmmtex.images.pixel_format import PixelFormat
from gmmtex.mixtures.anchored import Anchored
from gmmtex.mixtures.windows import window_mixtures
from gmmtex.runtime.cache import Cache

ANCHOR_POINTS = 64
"""Points to learn from, for each anchor."""


@dataclass(frozen=True)
class WindowEncoder:
    features: Dense
    mixture: Anchored
    state: EncoderState

    @classmethod
    def of(cls, config: Config, state: EncoderState) -> Self:
        if not isinstance(config.features, Dense) or not isinstance(config.mixture, Anchored):
            raise InputError(
                "Segmenting needs `features.kind: dense` or `dense-tokens`, and `mixture.fit: anchored`. "
                "Leave both out of the config, or give the config `pretrained`."
            )
        state.check(config.features)
        return cls(config.features.for_bands(state.pixel_format.bands), config.mixture, state)

    @classmethod
    def unfitted(cls, config: Config, pixel_format: PixelFormat) -> Self:
        return cls.of(config, EncoderState(pixel_format, {}, {}, config.features.identity))

    def fitted(self, described: Sequence[Arrays], rng: np.random.Generator) -> Self:
        """With anchors from these images' points."""
        each = ANCHOR_POINTS * self.mixture.components // len(described) + 1
        points = (views["local"].reshape(len(views["local"]), -1) for views in described)
        sample = np.concatenate([own[:, rng.integers(own.shape[1], size=each)].T for own in points])
        anchors = self.mixture.learn(sample, int(rng.integers(2**31)))
        return replace(self, state=replace(self.state, anchors={"local": anchors}))

    def describe(self, pixels: Pixels, cache: Cache | None = None) -> Arrays:
        """Each view as planes."""
        described = describe_cached(self.features, pixels, cache)
        return {view: np.moveaxis(maps[0].descriptors, -1, 0) for view, maps in described.items()}

    def pool(self, described: Arrays) -> Windows:
        """A network's view joins the windows that have its stride."""
        levels = window_mixtures(described["local"], self.state.anchors["local"])
        for planes in (planes for view, planes in described.items() if view in self.features.network_views):
            level = [level.shape[1:] for level in levels].index(planes.shape[1:])
            levels[level] = np.concatenate([levels[level], planes])
        return Windows(levels, described["fine"], described["detail"])
