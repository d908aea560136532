"""The paper's classifier: the nearest neighbours vote on each mixture, then those on the image."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from pydantic import Field

from gmmtex.arrays import Floats, Indices
from gmmtex.heads.base import Head, Learned, Training, Views
from gmmtex.heads.calibration import Scores
from gmmtex.heads.gallery import MOST_HELD, Plan, evenly, images_to_hold_out

HELD_OUT_IMAGES = 400


@dataclass(frozen=True)
class Voters:
    labels: Indices
    """Of the gallery's images."""


class NeighbourVote(Head):
    """Both votes break ties by summed distance, then by the nearest neighbour, and never by class name."""

    State: ClassVar[type] = Voters

    neighbours: int = Field(default=5, ge=1, le=1000)

    @property
    def takes_vectors(self) -> bool:
        return False

    @property
    def nearest_only(self) -> int:
        return self.neighbours

    def plan(self, labels: Indices, groups: Indices, n_mixtures: int, most_held: int = MOST_HELD) -> Plan:
        held = evenly(images_to_hold_out(labels, groups), labels, min(most_held, HELD_OUT_IMAGES))
        return Plan(held, np.arange(len(labels)), held)

    def learn(self, training: Training) -> Learned:
        (name, distances), groups = next(iter(training.views.items())), training.groups
        own_group = groups[training.plan.held, None] == groups
        held_out = vote(
            np.where(own_group[:, None, :, None], np.inf, distances), training.labels, self.neighbours
        )
        return Learned(Voters(training.labels), {name: 1.0}, held_out)

    def scores(self, state: Voters, views: Views) -> Scores:
        return vote(next(iter(views.values())), state.labels, self.neighbours)


def vote(distances: Floats, labels: Indices, k: int) -> Scores:
    """From distances (images, mixtures, gallery images, mixtures). Novelty is the mean nearest distance."""
    by_image, n_classes = distances.shape[:2], int(labels.max()) + 1
    labels = labels.repeat(distances.shape[3])
    columns, nearest = _smallest(distances.reshape(-1, len(labels)), min(k, len(labels)))
    voters = np.where(np.isfinite(nearest), labels[columns], -1)
    mixture_winners, costs, neighbour_shares = _count(voters, nearest, n_classes)
    winners, _, mixture_shares = _count(mixture_winners.reshape(by_image), costs.reshape(by_image), n_classes)
    # The neighbours' shares grade the confidence; the winner stays the vote's.
    decision = (mixture_shares + neighbour_shares.reshape(*by_image, n_classes).mean(axis=1)) / 2
    decision[np.arange(len(winners)), winners] = decision.max(axis=1) + 1e-6
    return Scores(decision, nearest[:, 0].reshape(by_image).mean(axis=1))


def _smallest(distances: Floats, k: int) -> tuple[Indices, Floats]:
    """Each row's k smallest values and their columns, in order. Of equal values the first column wins."""
    left, rows = distances.copy(), np.arange(len(distances))
    columns, values = np.empty((len(left), k), np.intp), np.empty((len(left), k))
    for rank in range(k):  # for a few neighbours, far quicker than a stable sort
        columns[:, rank] = left.argmin(axis=1)
        values[:, rank] = left[rows, columns[:, rank]]
        left[rows, columns[:, rank]] = np.inf
    return columns, values


def _count(labels: Indices, costs: Floats, n_classes: int) -> tuple[Indices, Floats, Floats]:
    """For each row of voters: the winning class, its voters' mean cost, and every class's share."""
    ranked = np.argsort(costs, axis=1, kind="stable")
    labels, costs = np.take_along_axis(labels, ranked, 1), np.take_along_axis(costs, ranked, 1)
    ballots = labels[..., None] == np.arange(n_classes)
    votes, totals = ballots.sum(axis=1), np.where(ballots, costs[..., None], 0).sum(axis=1)
    winners = np.lexsort((ballots.argmax(axis=1), totals, -votes))[:, 0]
    won = np.arange(len(labels)), winners
    return winners, totals[won] / votes[won], votes / votes.sum(axis=1, keepdims=True)
