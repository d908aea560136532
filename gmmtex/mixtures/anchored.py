"""Mixtures around anchors that all images share, so that their components need no matching."""

from collections.abc import Sequence
from typing import ClassVar

import numpy as np
from pydantic import Field

from gmmtex.arrays import Arrays, Floats
from gmmtex.errors import InputError
from gmmtex.mixtures.anchor_moments import soft_moments
from gmmtex.mixtures.base import MixtureFit, PointSets, Weights
from gmmtex.mixtures.batch import Mixtures
from gmmtex.mixtures.kmeans import k_means

LEAST_VARIANCE = 1e-3
"""Added to the correlation matrix's diagonal, so that whitening does not blow up a direction of noise."""
ROUNDING = 2e-5
"""The share by which variances are raised, to stay positive definite after sums in single precision."""


class Anchored(MixtureFit):
    """One soft assignment to unit Gaussians at the anchors, then one M step with a prior.

    The Gaussians are unit ones after a whitening, which is learned with the anchors.
    """

    sample_size: ClassVar[int] = 16_000
    measure_settings: ClassVar[dict[str, str]] = {"order": "given", "precision": "single"}
    """Mixtures around shared anchors are in order by construction, and well conditioned."""

    components: int = Field(default=8, ge=1, le=256)
    prior: float = Field(default=0.06, ge=1e-4, le=100)
    """The weight of the anchors' own mixture, relative to the points. It keeps empty components valid."""

    def learn(self, sample: Floats, seed: int) -> Arrays:
        """`centre` (n,) and `whitening` (n, n) of the points, and k-means `anchors` (K, n) after them."""
        centre = sample.mean(axis=0, dtype=np.float64).astype(sample.dtype).astype(np.float64)
        offsets = sample - centre
        spreads = offsets.std(axis=0)
        spreads[spreads <= 8 * np.finfo(sample.dtype).eps * np.abs(centre)] = 1
        standard = offsets / spreads
        values, vectors = np.linalg.eigh(standard.T @ standard / len(sample))
        whitening = (vectors / np.sqrt(values + LEAST_VARIANCE)) @ vectors.T / spreads
        anchors = k_means(offsets @ whitening.T, self.components, seed, max_iterations=30).centres
        return {"centre": centre, "whitening": whitening, "anchors": anchors}

    def for_pairing(self) -> MixtureFit:
        return AnchorOffsets(**dict(self))

    def fit(
        self, point_sets: PointSets, seeds: Sequence[int], learned: Arrays, weights: Weights = None
    ) -> tuple[Mixtures, int]:
        offsets, colouring = self._offsets(point_sets, learned, weights), np.linalg.inv(learned["whitening"])
        means = learned["centre"] + (offsets.means + learned["anchors"]) @ colouring.T
        covariances = colouring @ offsets.covariances @ colouring.T
        return Mixtures.unchecked(offsets.weights, means, (covariances + covariances.mT) / 2), 0

    def _offsets(self, point_sets: PointSets, learned: Arrays, weights: Weights) -> Mixtures:
        moments = self.moments(point_sets, learned, weights)
        moments += self.prior / self.components * np.eye(moments.shape[-1])
        masses = moments[..., 0, 0]
        means = moments[..., 1:, 0] / masses[..., None]
        covariances = moments[..., 1:, 1:] / masses[..., None, None] - means[..., None] * means[..., None, :]
        covariances = (covariances + covariances.mT) / 2
        return Mixtures.unchecked(masses / masses.sum(axis=1, keepdims=True), means, covariances)

    def moments(self, point_sets: PointSets, learned: Arrays, weights: Weights = None) -> Floats:
        """The weighted mean of r_k·uuᵀ, (N, K, n + 1, n + 1), with u = (1, whitened point − anchor k).

        Moments add up, so an image, a window and a mask differ only in their weights.
        """
        centre, whitening, anchors = learned["centre"], learned["whitening"], learned["anchors"]
        if sizes := {points.shape[1] for points in point_sets} - {len(centre)}:
            raise InputError(
                f"Some descriptors have {len(centre)} numbers and others {min(sizes)}. Give one size."
            )
        if point_sets[0].dtype != np.float32:  # their offset or scale may be more than single precision holds
            point_sets = [(whitening @ (points - centre).T).T for points in point_sets]
            centre, whitening = np.zeros_like(centre), np.eye(len(centre))
        slopes, intercepts = anchors @ whitening, -0.5 * np.square(anchors).sum(axis=1)
        constants = [array.astype(np.float32) for array in (centre, slopes, intercepts)]
        even = np.ones(max(map(len, point_sets)), np.float32)
        given = [None] * len(point_sets) if weights is None else weights
        masses = [even if own is None else (own / own.max()).astype(np.float32) for own in given]
        raw = soft_moments(list(point_sets), masses, *constants)
        raw *= (1 + ROUNDING * np.eye(len(centre) + 1)) / raw[..., :1, :1].sum(axis=1, keepdims=True)
        maps = np.zeros(raw.shape[1:])
        maps[:, 0, 0], maps[:, 1:, 0], maps[:, 1:, 1:] = 1, -anchors, whitening
        return maps @ raw @ maps.mT


class AnchorOffsets(Anchored):
    """Each component in its own frame: whitened, and with its anchor at the origin.

    The embedding then spends its precision on how images differ. These are no densities of the data, so only
    a measure that pairs components in order gets them.
    """

    def fit(
        self, point_sets: PointSets, seeds: Sequence[int], learned: Arrays, weights: Weights = None
    ) -> tuple[Mixtures, int]:
        return self._offsets(point_sets, learned, weights), 0
