"""Kernel ridge on each view, and a weighted sum of those that held-out training images vouch for."""

from functools import partial

import numpy as np
from pydantic import Field

from gmmtex.arrays import Arrays, Floats, Indices
from gmmtex.classifiers.base import Classifier, HeldOut, Training, Verdicts, regions_of
from gmmtex.classifiers.gallery import choose_images
from gmmtex.classifiers.opinions import Opinion, combine, weigh
from gmmtex.classifiers.ridge import Samples, fit_ridge, similarity

HALF_COVER = 3
"""A class of m images gives its new members about m / (m + HALF_COVER) of a full score in the first view."""


class KernelRidge(Classifier):
    """Regresses the class indicators on a Gaussian kernel of the distances, view by view.

    In the first view each region is a sample, and an image's score is the mean of its regions'; with zooms
    as regions, that ignores scale. In the others each image is a sample, compared like region with like.
    """

    ridge: float = Field(default=2e-3, ge=1e-6, le=1e3)
    width: float = Field(default=2.0, ge=1e-2, le=1e3)
    """The kernel's bandwidth, in units of the mean squared distance."""
    gallery: int = Field(default=4096, ge=1, le=10_000)
    """The most regions that the model keeps. With more, it is fitted in low rank."""

    def fit(self, training: Training) -> Arrays:
        gallery, held = choose_images(training.labels, training.groups, self.gallery // training.n_regions)
        boosts = 1 + HALF_COVER / np.bincount(training.labels)
        boosts /= boosts.min()
        models, opinions = [], []
        for view in range(training.n_views if len(held) else 1):
            model = fit_ridge(_samples(training, view, gallery, held), width=self.width, ridge=self.ridge)
            shape = len(held), 1 if view else training.n_regions
            values, nearest = (
                model.held_values.reshape(*shape, len(boosts)),
                model.held_nearest.reshape(shape),
            )
            opinions.append(Opinion.of(values, nearest / model.typical, 1 if view else boosts))
            models.append(model)
        views, weights = weigh(opinions, training.labels[held])
        reach = np.array([opinions[view].nearest.max(initial=1) for view in views])
        verdicts = combine([opinions[view] for view in views], weights, reach)
        return {
            "views": np.array(views),
            "gallery": regions_of(gallery, training.n_regions),
            "weights": weights,
            "reach": reach,
            "boosts": boosts,
            "typical": np.array([models[view].typical for view in views]),
            **{f"coefficients_{view}": models[view].coefficients for view in views},
            "held": held,
            "held_scores": verdicts.scores,
            "held_strangeness": verdicts.strangeness,
        }

    def judge(self, state: Arrays, distances: Floats) -> Verdicts:
        opinions = []
        for view, typical, block in zip(state["views"], state["typical"], distances, strict=True):
            squared = _aligned(block) if view else np.square(block)
            kernel = similarity(squared, self.width * typical).reshape(-1, squared.shape[2])
            values = (kernel @ state[f"coefficients_{view}"]).reshape(*squared.shape[:2], -1)
            opinions.append(Opinion.of(values, squared.min(axis=2) / typical, 1 if view else state["boosts"]))
        return combine(opinions, state["weights"], state["reach"])

    def hold_out(self, state: Arrays, training: Training) -> HeldOut:
        return HeldOut(state["held"], Verdicts(state["held_scores"], state["held_strangeness"]))

    def remoteness(self, state: Arrays, distances: Floats) -> Floats:
        shares = state["weights"] * state["typical"][0] / state["typical"]
        return np.sqrt(np.tensordot(shares, np.square(distances), 1))


def _samples(training: Training, view: int, gallery: Indices, held: Indices) -> Samples:
    labels, groups, n = training.labels, training.groups, training.n_regions
    if view:
        return Samples(labels, groups, partial(_between_images, training, view), gallery, held)
    between = partial(_between_regions, training, view)
    return Samples(labels.repeat(n), groups.repeat(n), between, regions_of(gallery, n), regions_of(held, n))


def _between_regions(training: Training, view: int, rows: Indices, columns: Indices) -> Floats:
    return np.square(training.distances(view, rows, columns))


def _between_images(training: Training, view: int, rows: Indices, columns: Indices) -> Floats:
    """The mean squared distance between like regions."""
    n = training.n_regions
    return np.mean(
        [_between_regions(training, view, rows * n + r, columns * n + r) for r in range(n)], axis=0
    )


def _aligned(distances: Floats) -> Floats:
    """`_between_images` from distances (images, R, gallery's regions), as (images, 1, gallery's images)."""
    n_images, n = distances.shape[:2]
    like = distances.reshape(n_images, n, -1, n).diagonal(axis1=1, axis2=3)
    return np.square(like).mean(axis=2)[:, None]
