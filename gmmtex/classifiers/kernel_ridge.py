"""Kernel ridge on each view, and a weighted sum of those that held-out training images vouch for."""

from dataclasses import dataclass
from functools import partial

import numpy as np
from pydantic import Field

from gmmtex.arrays import Arrays, Floats, Indices
from gmmtex.classifiers.base import Classifier, HeldOut, Training, Verdicts, regions_of
from gmmtex.classifiers.gallery import choose_images
from gmmtex.classifiers.ridge import Ridge, Samples, balancing_weights, fit_ridge, similarity
from gmmtex.classifiers.softmax import fit_weights

LEAST_FIRST_WEIGHT = 0.1
"""The first view always keeps this share, so that it can decide when the others fall silent."""
LEAST_GAIN, LEAST_RELATIVE_GAIN, STANDARD_ERRORS = 3.0, 0.15, 2.5
"""A view joins if the held-out log loss falls by these nats, this share, and these standard errors."""
SILENCE = 2.0
"""A view fades out as an image's squared distance grows from the view's reach to this multiple of it."""


@dataclass(frozen=True)
class Opinion:
    """What one view says of some images."""

    scores: Floats
    """(images, samples of an image, classes)"""
    nearest: Floats
    """(images, samples of an image): squared distances to the gallery, in units of the typical one."""


class KernelRidge(Classifier):
    """Regresses the class indicators on a Gaussian kernel of the distances, view by view.

    In the first view every region is a sample, and an image's score is the mean of its regions'; with
    zooms as regions, that ignores scale. In the other views an image is one sample, compared region by region.
    """

    ridge: float = Field(default=2e-3, ge=1e-6, le=1e3)
    width: float = Field(default=2.0, ge=1e-2, le=1e3)
    """The kernel's bandwidth, in units of the mean squared distance."""
    gallery: int = Field(default=4096, ge=1, le=10_000)
    """The most regions that the model keeps. With more, it is fitted in low rank."""

    def fit(self, training: Training) -> Arrays:
        gallery, held = choose_images(training.labels, training.groups, self.gallery // training.n_regions)
        models, opinions = [], []
        for view in range(training.n_views if len(held) else 1):
            models.append(
                fit_ridge(_samples(training, view, gallery, held), width=self.width, ridge=self.ridge)
            )
            opinions.append(_held_opinion(models[-1], 1 if view else training.n_regions))
        views, weights = _weigh_views(opinions, training.labels[held])
        state = {
            "views": np.array(views),
            "gallery": regions_of(gallery, training.n_regions),
            "weights": weights,
            "typical": np.array([models[view].typical for view in views]),
            "reach": np.array([opinions[view].nearest.max(initial=1) for view in views]),
            **{f"coefficients_{view}": models[view].coefficients for view in views},
        }
        verdicts = _combine(state, [opinions[view] for view in views])
        return state | {
            "held": held,
            "held_scores": verdicts.scores,
            "held_strangeness": verdicts.strangeness,
        }

    def judge(self, state: Arrays, distances: Floats) -> Verdicts:
        opinions = []
        for view, typical, block in zip(state["views"], state["typical"], distances, strict=True):
            squared = _aligned(block) if view else np.square(block)
            kernel = similarity(squared, self.width * typical).reshape(-1, squared.shape[2])
            scores = (kernel @ state[f"coefficients_{view}"]).reshape(*squared.shape[:2], -1)
            opinions.append(Opinion(scores, squared.min(axis=2) / typical))
        return _combine(state, opinions)

    def hold_out(self, state: Arrays, training: Training) -> HeldOut:
        return HeldOut(state["held"], Verdicts(state["held_scores"], state["held_strangeness"]))

    def remoteness(self, state: Arrays, distances: Floats) -> Floats:
        shares = state["weights"] * state["typical"][0] / state["typical"]
        return np.sqrt(np.tensordot(shares, np.square(distances), 1))


def _samples(training: Training, view: int, gallery: Indices, held: Indices) -> Samples:
    n = training.n_regions
    if view:
        return Samples(
            training.labels, training.groups, partial(_between_images, training, view), gallery, held
        )
    return Samples(
        training.labels.repeat(n),
        training.groups.repeat(n),
        lambda rows, columns: np.square(training.distances(0, rows, columns)),
        regions_of(gallery, n),
        regions_of(held, n),
    )


def _between_images(training: Training, view: int, rows: Indices, columns: Indices) -> Floats:
    """The squared distances between like regions, summed."""
    n = training.n_regions
    return sum(np.square(training.distances(view, rows * n + r, columns * n + r)) for r in range(n)) / n


def _aligned(distances: Floats) -> Floats:
    """`_between_images` from distances (images, R, gallery's regions), as (images, 1, gallery's images)."""
    n_images, n = distances.shape[:2]
    like = distances.reshape(n_images, n, -1, n).diagonal(axis1=1, axis2=3)
    return np.square(like).mean(axis=2)[:, None]


def _held_opinion(model: Ridge, per_image: int) -> Opinion:
    scores = model.held_scores.reshape(-1, per_image, model.held_scores.shape[1])
    return Opinion(scores, model.held_nearest.reshape(-1, per_image) / model.typical)


def _weigh_views(opinions: list[Opinion], truth: Indices) -> tuple[list[int], Floats]:
    """Add views one by one while each earns its place. Returns them, with weights that sum to 1."""
    if len(opinions) == 1:
        return [0], np.ones(1)
    scores = np.stack([opinion.scores.mean(axis=1) for opinion in opinions])
    fit = partial(fit_weights, truth=truth, importance=balancing_weights(truth))
    views, (weights, losses) = [0], fit(scores[:1])
    while True:
        trials = {view: fit(scores[[*views, view]]) for view in range(len(scores)) if view not in views}
        earning = [view for view, (_, after) in trials.items() if _is_clear_gain(losses, after)]
        if not earning:
            break
        best = min(earning, key=lambda view: trials[view][1].sum())
        views, (weights, losses) = [*views, best], trials[best]
    weights[0] = max(weights[0], LEAST_FIRST_WEIGHT * weights.sum()) or 1
    return views, weights / weights.sum()


def _is_clear_gain(before: Floats, after: Floats) -> bool:
    """Whether held-out losses fell by enough, and on enough images that a few lucky ones cannot explain it."""
    gains, count = before - after, len(before)
    needed = max(min(LEAST_GAIN, 0.3 * count), LEAST_RELATIVE_GAIN * before.sum())
    return bool(gains.sum() > max(needed, STANDARD_ERRORS * gains.std() * np.sqrt(count)))


def _combine(state: Arrays, opinions: list[Opinion]) -> Verdicts:
    """Strangeness is how far the scores are from the winner's ideal ones, plus how far the gallery is."""
    nearest = np.stack([opinion.nearest.mean(axis=1) for opinion in opinions])
    voices = ((SILENCE - nearest / state["reach"][:, None]) / (SILENCE - 1)).clip(0, 1)
    voices[0] = 1
    means = np.stack([opinion.scores.mean(axis=1) for opinion in opinions])
    scores = np.einsum("v,vi,vic->ic", state["weights"], voices, means)
    ideal = (scores.argmax(axis=1)[:, None] == np.arange(scores.shape[1])) - 1 / scores.shape[1]
    misfits = [np.linalg.norm(opinion.scores - ideal[:, None], axis=2).mean(axis=1) for opinion in opinions]
    return Verdicts(scores, state["weights"] @ misfits + 0.5 * np.sqrt(nearest.max(axis=0)))
