"""Kernel ridge on each view, and a weighted sum of the models that held-out training images vouch for."""

from functools import partial

import numpy as np
from pydantic import Field

from gmmtex.arrays import Arrays, Floats, Indices
from gmmtex.heads.aligned import aligned_models, aligned_squares
from gmmtex.heads.base import Classifier, HeldOut, Training, Verdicts, regions_of
from gmmtex.heads.gallery import choose_images
from gmmtex.heads.opinions import Opinion, combine, reach_of, weigh
from gmmtex.heads.ridge import Samples, fit_ridge, similarity

DENSE = 40
"""The main kernel narrows with the root of the images per class, up to this many: few call for a smooth
function, and more can carry detail."""
HALF_COVER = 3
"""A class of m images gives its new members about m / (m + HALF_COVER) of a full score in the main model."""


class KernelRidge(Classifier):
    """Regresses the class indicators on Gaussian kernels of the distances.

    In the main model each region of the first view is a sample, and an image's score is the mean of its
    regions'; with zooms as regions, that ignores scale. Aligned models, in which a whole image is a sample,
    may add what the views know beyond that.
    """

    ridge: float = Field(default=2e-3, ge=1e-6, le=1e3)
    width: float = Field(default=3.0, ge=1e-2, le=1e3)
    """The kernels' bandwidth, in units of the mean squared distance, before the main model narrows it."""
    gallery: int = Field(default=4096, ge=1, le=10_000)
    """The most regions that the model keeps. With more, it is fitted in low rank."""
    aligned: bool = True
    """Whether aligned models are tried. Without them only the first view counts."""

    def fit(self, training: Training) -> Arrays:
        labels, groups, n = training.labels, training.groups, training.n_regions
        gallery, held = choose_images(labels, groups, self.gallery // n)
        boosts = 1 + HALF_COVER / np.bincount(labels)
        boosts /= boosts.min()
        fit = partial(fit_ridge, width=self.width, ridge=self.ridge)
        narrowed = self.width / min(len(gallery) / training.n_classes, DENSE) ** 0.5

        between, kept_regions = partial(_between_regions, training), regions_of(gallery, n)
        regions = Samples(labels.repeat(n), groups.repeat(n), between, kept_regions, regions_of(held, n))
        main = fit(regions, width=narrowed)
        others = aligned_models(training, gallery, held, fit) if self.aligned and len(held) else []
        opinions = [Opinion.of(main.held_values, main.held_nearest, n, boosts), *(m.opinion for m in others)]

        chosen, weights = weigh(opinions, labels[held])
        models = [main, *(model.ridge for model in others)]
        shares = np.array([np.eye(training.n_views)[0], *(model.shares for model in others)])[chosen]
        views = np.flatnonzero(shares.any(axis=0))
        reach = np.array([reach_of(opinions[i]) for i in chosen])
        verdicts = combine([opinions[i] for i in chosen], weights, reach)
        return {
            "views": views,
            "gallery": kept_regions,
            "shares": shares[:, views],
            "weights": weights,
            "reach": reach,
            "boosts": boosts,
            "typical": np.array([models[i].typical for i in chosen]),
            "bandwidths": np.array([models[i].bandwidth for i in chosen]),
            **{f"coefficients_{place}": models[i].coefficients for place, i in enumerate(chosen)},
            "held": held,
            "held_scores": verdicts.scores,
            "held_strangeness": verdicts.strangeness,
        }

    def judge(self, state: Arrays, distances: Floats) -> Verdicts:
        def regress(model: int, squared: Floats) -> tuple[Floats, Floats]:
            values = similarity(squared, state["bandwidths"][model]) @ state[f"coefficients_{model}"]
            return values, squared.min(axis=1) / state["typical"][model]

        n_regions, n_gallery = distances.shape[2:]
        main = regress(0, np.square(distances[0]).reshape(-1, n_gallery))
        opinions = [Opinion.of(*main, n_regions, state["boosts"])]
        for model, shares in enumerate(state["shares"][1:], 1):
            opinions.append(Opinion.of(*regress(model, aligned_squares(shares, distances))))
        return combine(opinions, state["weights"], state["reach"])

    def hold_out(self, state: Arrays, training: Training) -> HeldOut:
        return HeldOut(state["held"], Verdicts(state["held_scores"], state["held_strangeness"]))

    def remoteness(self, state: Arrays, distances: Floats) -> Floats:
        shares = (state["weights"] * state["typical"][0] / state["typical"]) @ state["shares"]
        return np.sqrt(np.tensordot(shares, np.square(distances), 1))


def _between_regions(training: Training, rows: Indices, columns: Indices) -> Floats:
    return np.square(training.distances(0, rows, columns))
