"""Mixtures around anchors that all images share, so that their components need no matching."""

from collections.abc import Sequence
from typing import ClassVar

import numpy as np
from pydantic import Field

from gmmtex.arrays import Arrays, Floats
from gmmtex.mixtures.anchor_moments import soft_moments
from gmmtex.mixtures.base import MixtureFit, PointSets
from gmmtex.mixtures.batch import Mixtures
from gmmtex.mixtures.kmeans import k_means

LEAST_VARIANCE = 1e-3
"""Added to the correlation matrix's diagonal, so that whitening does not blow up a direction of noise."""
ROUNDING = 2e-5
"""The share by which variances are raised, to stay positive definite after sums in single precision."""


class Anchored(MixtureFit):
    """One soft assignment to unit Gaussians at the anchors, then one M step with a prior.

    The mixtures describe whitened points, and each mean is the offset from its own anchor.
    """

    sample_size: ClassVar[int] = 16_000

    components: int = Field(default=8, ge=1, le=256)
    prior: float = Field(default=0.06, ge=1e-4, le=100)
    """The weight of the anchors' own mixture, relative to the points. It keeps empty components valid."""

    def learn(self, sample: Floats, seed: int) -> Arrays:
        """`centre` (n,) and `whitening` (n, n) of the points, and k-means `anchors` (K, n) after them."""
        centre = sample.mean(axis=0, dtype=np.float64).astype(np.float32)
        offsets = sample - centre.astype(np.float64)
        spreads = offsets.std(axis=0)
        spreads[spreads <= 1e-6 * np.abs(centre)] = 1
        standard = offsets / spreads
        values, vectors = np.linalg.eigh(standard.T @ standard / len(sample))
        whitening = (vectors / np.sqrt(values + LEAST_VARIANCE)) @ vectors.T / spreads
        anchors = k_means(offsets @ whitening.T, self.components, seed, max_iterations=30).centres
        return {"centre": centre, "whitening": whitening, "anchors": anchors}

    def fit(self, point_sets: PointSets, seeds: Sequence[int], learned: Arrays) -> tuple[Mixtures, int]:
        moments = self.moments(point_sets, learned)
        moments += self.prior / self.components * np.eye(moments.shape[-1])
        masses = moments[..., 0, 0]
        means = moments[..., 1:, 0] / masses[..., None]
        covariances = moments[..., 1:, 1:] / masses[..., None, None] - means[..., None] * means[..., None, :]
        covariances = (covariances + covariances.swapaxes(-1, -2)) / 2
        return Mixtures.unchecked(masses / masses.sum(axis=1, keepdims=True), means, covariances), 0

    def moments(self, point_sets: PointSets, learned: Arrays) -> Floats:
        """The mean of r_k·uuᵀ, (N, K, n + 1, n + 1), with shares r and u = (1, whitened point − anchor k)."""
        centre, whitening, anchors = learned["centre"], learned["whitening"], learned["anchors"]
        slopes = (anchors @ whitening).astype(np.float32)
        intercepts = (-0.5 * np.square(anchors).sum(axis=1)).astype(np.float32)
        columns = (np.require(points.T, np.float32, ["C", "W"]) for points in point_sets)
        raw = np.stack([soft_moments(points, centre, slopes, intercepts) for points in columns])
        raw *= 1 + ROUNDING * np.eye(len(centre) + 1)
        maps = np.zeros(raw.shape[1:])
        maps[:, 0, 0], maps[:, 1:, 0], maps[:, 1:, 1:] = 1, -anchors, whitening
        return maps @ raw @ maps.swapaxes(1, 2)
