"""What each model says of an image, which models are worth hearing, and their joint verdict."""

from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np

from gmmtex.arrays import Floats, Indices
from gmmtex.heads.base import Verdicts
from gmmtex.heads.ridge import balancing_weights
from gmmtex.heads.softmax import fit_weights

LEAST_GAIN, LEAST_RELATIVE_GAIN, STANDARD_ERRORS = 3.0, 0.05, 2.0
"""A model joins if the held-out log loss falls by these nats, this share, and these standard errors."""
GAIN_PER_IMAGE = 0.3
"""Enough in the place of `LEAST_GAIN`, which a handful of images cannot reach however clear they are."""
DOMINANCE = 10.0
"""A model also joins if the loss so far is above one nat, and this many times what it has on its own."""
LEAST_FIRST_WEIGHT = 0.1
"""The first model always keeps about this share, so that it can decide when the others fall silent."""
LEAST_REACH = 0.5
SILENCE = 2.0
"""A model fades out as an image's `nearest` grows from the model's reach to this multiple of it."""


@dataclass(frozen=True)
class Opinion:
    """One model's findings on some images."""

    scores: Floats
    """(images, classes)"""
    misfits: Floats
    """(images, classes): how far the regressed values are from those of a perfect member of each class."""
    nearest: Floats
    """(images,): the squared distance to the gallery, in units of the typical one."""

    @classmethod
    def of(cls, values: Floats, nearest: Floats, per_image: int = 1, boosts: Floats | float = 1) -> Self:
        """From regressed values (samples, classes) and `nearest` (samples,). Boosts scale the scores."""
        even = 1 / values.shape[1]
        indicators = values.reshape(-1, per_image, values.shape[1]) + even
        squares = np.square(indicators).sum(axis=2, keepdims=True) - 2 * indicators + 1
        misfits = np.sqrt(squares.clip(0)).mean(axis=1)
        return cls(
            indicators.mean(axis=1) * boosts - even, misfits, nearest.reshape(-1, per_image).mean(axis=1)
        )


def weigh(opinions: list[Opinion], truth: Indices) -> tuple[list[int], Floats]:
    """Add opinions to the first while each earns its place on held-out images. Their weights sum to 1."""
    if len(opinions) == 1:
        return [0], np.ones(1)
    scores = np.stack([opinion.scores for opinion in opinions])
    fit = partial(fit_weights, truth=truth, importance=balancing_weights(truth))
    chosen, (weights, losses) = [0], fit(scores[:1])
    alone = np.array([own_losses(opinion, truth).sum() for opinion in opinions])
    while True:
        trials = {i: fit(scores[[*chosen, i]]) for i in range(len(scores)) if i not in chosen}
        is_outdone = losses.sum() > np.maximum(DOMINANCE * alone, 1)
        earning = [i for i, (_, after) in trials.items() if is_outdone[i] or _is_clear_gain(losses, after)]
        if not earning:
            break
        best = min(earning, key=lambda i: trials[i][1].sum())
        chosen, (weights, losses) = [*chosen, best], trials[best]
    weights[0] = max(weights[0], LEAST_FIRST_WEIGHT * weights.sum()) or 1
    return chosen, weights / weights.sum()


def own_losses(opinion: Opinion, truth: Indices) -> Floats:
    """Each held-out image's log loss, if this opinion were the only one."""
    return fit_weights(opinion.scores[None], truth, balancing_weights(truth))[1]


def is_large_gain(before: Floats, after: Floats) -> bool:
    needed = max(min(LEAST_GAIN, GAIN_PER_IMAGE * len(before)), LEAST_RELATIVE_GAIN * before.sum())
    return bool(before.sum() - after.sum() > needed)


def _is_clear_gain(before: Floats, after: Floats) -> bool:
    """Whether the losses fell by enough, and on so many images that a few lucky ones cannot explain it."""
    gains = before - after
    return is_large_gain(before, after) and gains.sum() > STANDARD_ERRORS * gains.std() * np.sqrt(len(gains))


def reach_of(held_out: Opinion) -> float:
    """Up to which `nearest` a model is trusted in full: well past every held-out image's."""
    return max(2 * float(held_out.nearest.max(initial=0)), LEAST_REACH)


def combine(opinions: list[Opinion], weights: Floats, reach: Floats) -> Verdicts:
    """The weighted scores. Strangeness is the misfit to the winning class, plus half the largest distance."""
    nearest = np.stack([opinion.nearest for opinion in opinions])
    voices = ((SILENCE - nearest / reach[:, None]) / (SILENCE - 1)).clip(0, 1)
    voices[0] = 1
    scores = np.einsum("v,vi,vic->ic", weights, voices, [opinion.scores for opinion in opinions])
    winners = np.arange(len(scores)), scores.argmax(axis=1)
    misfit = weights @ [opinion.misfits[winners] for opinion in opinions]
    return Verdicts(scores, misfit + 0.5 * np.sqrt(nearest.max(axis=0)))
