"""Mixtures around anchors that all images share, so that their components need no matching."""

from collections.abc import Sequence
from typing import ClassVar

import numpy as np
from pydantic import Field

from gmmtex.arrays import Arrays, Floats
from gmmtex.mixtures.base import MixtureFit
from gmmtex.mixtures.batch import Mixtures


class Anchored(MixtureFit):
    """One soft assignment to shared anchors, then one M step with a prior."""

    sample_size: ClassVar[int] = 20_000

    components: int = Field(default=16, ge=1, le=256)
    prior: float = Field(default=30.0, gt=0)

    def learn(self, sample: Floats, seed: int) -> Arrays:
        from sklearn.cluster import KMeans

        centre = sample.mean(axis=0, dtype=np.float64)
        values, vectors = np.linalg.eigh(np.atleast_2d(np.cov(sample.T)))
        whitening = vectors / np.sqrt(values.clip(0) + 1e-6)
        white = (sample - centre) @ whitening
        means = KMeans(self.components, n_init=1, max_iter=20, random_state=seed).fit(white)
        variance = np.array(max(means.inertia_ / white.size, 1e-2))
        return {
            "centre": centre,
            "whitening": whitening,
            "anchors": means.cluster_centers_,
            "variance": variance,
        }

    def fit(
        self, point_sets: Sequence[Floats], seeds: Sequence[int], learned: Arrays
    ) -> tuple[Mixtures, int]:
        anchors, variance = learned["anchors"], learned["variance"]
        fits = []
        for points in point_sets:
            white = (points - learned["centre"]) @ learned["whitening"]
            logits = (white @ anchors.T - 0.5 * np.square(anchors).sum(axis=1)) / variance
            shares = np.exp(logits - logits.max(axis=1, keepdims=True))
            shares /= shares.sum(axis=1, keepdims=True)
            counts = shares.sum(axis=0) + self.prior
            offsets = white - anchors[:, None]
            weighted = offsets * shares.T[..., None]
            means = weighted.sum(axis=1) / counts[:, None]
            scatter = weighted.swapaxes(1, 2) @ offsets + self.prior * variance * np.eye(white.shape[1])
            covariances = scatter / counts[:, None, None] - means[:, :, None] * means[:, None]
            fits.append((counts / counts.sum(), means, covariances))
        return Mixtures.unchecked(*map(np.stack, zip(*fits, strict=True))), 0
