"""The model of the main view, in which each zoom or region of an image is a sample, so scale is ignored."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from gmmtex.arrays import Floats, Indices
from gmmtex.heads.base import Training
from gmmtex.heads.reference import Reference, typical_of
from gmmtex.heads.ridge import fit_ridge, similarity

DENSE = 40
"""The kernel narrows with the root of the images per class, up to this many: few call for a smooth
function, and more can carry detail."""
HALF_COVER = 3
"""A class of m images gives its new members about m / (m + HALF_COVER) of a full score."""


@dataclass(frozen=True)
class TextureModel:
    typical: float
    """The usual squared distance between the gallery's mixtures."""
    bandwidth: float
    coefficients: Floats
    boosts: Floats
    """By class, the factor that makes up for having few images."""

    @classmethod
    def fit(cls, training: Training, reference: Reference, width: float, ridge: float) -> tuple[Self, Floats]:
        """The model, and its scores for the held-out images."""
        views, labels, groups, plan, n_jobs = training
        view, boosts = next(iter(views.values())), 1 + HALF_COVER / np.bincount(labels)
        # A low-rank fit needs these distances only for their typical size.
        among = _squared(reference, view[plan.gallery[:: 1 if len(plan.gallery) == len(labels) else 8]])
        typical = typical_of(among)
        bandwidth = width * typical / min(len(plan.gallery) / len(boosts), DENSE) ** 0.5

        def kernel_of(images: Indices) -> Floats:
            return similarity(_squared(reference, view[images]), bandwidth)

        among = similarity(among, bandwidth)
        coefficients, held = fit_ridge(among, kernel_of, labels, groups, plan, ridge, n_jobs)
        model = cls(typical, bandwidth, coefficients, boosts / boosts.min())
        return model, model._boosted(held)

    def scores(self, reference: Reference, view: Floats) -> Floats:
        """(images, classes): the mean over each image's mixtures."""
        kernel = similarity(_squared(reference, view), self.bandwidth)
        means = kernel.reshape(*view.shape[:2], -1).mean(axis=1, dtype=np.float64)
        return self._boosted(means @ self.coefficients)

    def _boosted(self, values: Floats) -> Floats:
        even = 1 / len(self.boosts)
        return (values + even) * self.boosts - even


def _squared(reference: Reference, view: Floats) -> Floats:
    return reference.between_mixtures(view).reshape(len(view) * view.shape[1], -1)
