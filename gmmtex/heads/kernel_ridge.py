"""The default head: the texture model, blended with the joint model of all views if that pays its price."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from pydantic import Field

from gmmtex.arrays import Bools, Floats, Indices
from gmmtex.heads.base import Head, Learned, Training, Views
from gmmtex.heads.calibration import Scores
from gmmtex.heads.gallery import MOST_HELD, Plan, bounded_plan
from gmmtex.heads.joint_model import JointModel, JointScores
from gmmtex.heads.novelty import novelty_of
from gmmtex.heads.reference import Reference
from gmmtex.heads.ridge import balancing_weights, indicators
from gmmtex.heads.softmax import fit_temperature
from gmmtex.heads.texture_model import TextureModel

PRICE = 0.25
"""By how many nats the joint model must lower the held-out log loss."""
LARGEST_SHARE = 0.99
"""The texture model keeps the rest, so that it decides when the other views fall silent."""
NEAR_ENOUGH = 0.05
"""Relative squared distances below this count alike for novelty, since a view such as colour may reach 0."""


@dataclass(frozen=True)
class RidgeState:
    references: dict[str, Reference]
    """For each view in use, the main one first."""
    labels: Indices
    """Of the gallery's images."""
    texture: TextureModel
    joint: JointModel | None
    share: float
    """The joint model's share of the scores."""

    @property
    def view_weights(self) -> dict[str, float]:
        weights = {next(iter(self.references)): 1 - self.share}
        for name, term in self.joint.terms.items() if self.joint else ():
            weights[name] = weights.get(name, 0) + self.share * term.weight
        return weights

    def blend(
        self, view: Floats, decision: Floats, joint: JointScores | None, excluded: Bools | None = None
    ) -> Scores:
        """The scores of both models as one, with the novelty in every view that is used."""
        extra_novelty: Floats | float = 0.0
        if self.joint and joint:
            decision = decision + self.share * (joint.decision - decision)
            weights = np.array([term.weight for term in self.joint.terms.values()])
            extra_novelty = self.share * weights @ np.log(joint.nearest + NEAR_ENOUGH)
        main, winners = next(iter(self.references.values())), decision.argmax(axis=1)
        novelty = novelty_of(view, main, self.texture.typical, winners, self.labels, excluded)
        return Scores(decision, novelty + extra_novelty)


class KernelRidge(Head):
    """Regresses the class indicators on Gaussian kernels of the distances.

    The texture model sees the first view, and ignores scale. The joint model compares like zooms in all
    views, with the weights under which the training labels are most probable. Held-out images then
    settle how the two are blended.
    """

    State: ClassVar[type] = RidgeState

    ridge: float = Field(default=2e-3, ge=1e-6, le=1e3)
    """The texture model's penalty, and the least that the joint model takes."""
    width: float = Field(default=3.0, ge=1e-2, le=1e3)
    """The bandwidth, in mean squared distances. The texture model narrows it; the joint one doubles it."""
    gallery: int = Field(default=4096, ge=1, le=10_000)
    """The most mixtures that the model keeps. With more, it is fitted in low rank."""
    aligned: bool = True
    """Whether the joint model is tried. Without it only the first view counts."""

    @property
    def takes_extra_views(self) -> bool:
        return self.aligned

    def plan(self, labels: Indices, groups: Indices, n_mixtures: int, most_held: int = MOST_HELD) -> Plan:
        return bounded_plan(labels, groups, self.gallery // n_mixtures)

    def learn(self, training: Training) -> Learned:
        views, labels, groups, (_, gallery, held), _ = training
        references, main = (
            {name: Reference.of(view, gallery) for name, view in views.items()},
            next(iter(views)),
        )
        texture, decision = TextureModel.fit(training, references[main], self.width, self.ridge)
        joint, joint_scores, share = None, None, 0.0
        may_gain = self.aligned and len(held) and _log_loss(decision, labels[held]) > PRICE
        if may_gain and (fitted := JointModel.fit(training, references, 2 * self.width, self.ridge)):
            share = _joint_share(decision, fitted[1].decision, labels[held])
            joint, joint_scores = fitted if share else (None, None)
        used = {name: references[name] for name in (main, *(joint.terms if joint else ()))}
        state = RidgeState(used, labels[gallery], texture, joint, share)
        own_group = groups[held, None] == groups[gallery]
        return Learned(
            state, state.view_weights, state.blend(views[main][held], decision, joint_scores, own_group)
        )

    def scores(self, state: RidgeState, views: Views) -> Scores:
        main, reference = next(iter(state.references.items()))
        joint = state.joint.scores(state.references, views) if state.joint else None
        return state.blend(views[main], state.texture.scores(reference, views[main]), joint)


def _joint_share(texture: Floats, joint: Floats, truth: Indices) -> float:
    """By non-negative least squares on the held-out scores; 0 unless the blend earns `PRICE`."""
    roots = np.sqrt(balancing_weights(truth))[:, None]
    both = np.column_stack([(roots * scores).ravel() for scores in (texture, joint)])
    weights = np.linalg.lstsq(both, (roots * indicators(truth, texture.shape[1])).ravel())[0].clip(0)
    share = min(float(weights[1] / (weights.sum() or 1)), LARGEST_SHARE)
    gain = _log_loss(texture, truth) - _log_loss(texture + share * (joint - texture), truth)
    return share if gain > PRICE else 0.0


def _log_loss(decision: Floats, truth: Indices) -> float:
    return fit_temperature(decision, truth, balancing_weights(truth))[1]
