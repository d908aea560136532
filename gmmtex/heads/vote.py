"""The paper's classifier: the nearest neighbours vote on each region, then the regions on the image."""

import numpy as np
from pydantic import Field

from gmmtex.arrays import Arrays, Floats, Indices, slices
from gmmtex.heads.base import Classifier, HeldOut, Training, Verdicts, regions_of
from gmmtex.heads.gallery import images_to_hold_out

HELD_OUT_IMAGES = 400


class NeighbourVote(Classifier):
    """Both votes break ties by summed distance, then by the nearest neighbour, and never by class name.

    Of features with several views, it uses the first.
    """

    neighbours: int = Field(5, ge=1, le=1000)

    @property
    def nearest_only(self) -> int:
        return self.neighbours

    def fit(self, training: Training) -> Arrays:
        labels = np.repeat(training.labels, training.n_regions)
        return {"views": np.array([0]), "gallery": np.arange(len(labels)), "labels": labels}

    def judge(self, state: Arrays, distances: Floats) -> Verdicts:
        n_images, n_regions, n_gallery = distances.shape[1:]
        n_classes = int(state["labels"].max()) + 1
        columns, nearest = _smallest(distances[0].reshape(-1, n_gallery), min(self.neighbours, n_gallery))
        labels = np.where(np.isfinite(nearest), state["labels"][columns], -1)
        region_winners, region_costs, neighbour_shares = _vote(labels, nearest, n_classes)
        by_image = (n_images, n_regions)
        winners, _, region_shares = _vote(
            region_winners.reshape(by_image), region_costs.reshape(by_image), n_classes
        )
        # The neighbours' shares grade the confidence; the winner stays the vote's.
        scores = (region_shares + neighbour_shares.reshape(*by_image, -1).mean(axis=1)) / 2
        scores[np.arange(n_images), winners] = scores.max(axis=1) + 1e-6
        return Verdicts(scores, nearest[:, 0].reshape(by_image).mean(axis=1))

    def hold_out(self, state: Arrays, training: Training) -> HeldOut:
        groups, n_regions = training.groups, training.n_regions
        images = images_to_hold_out(training.labels, groups)
        images = images[:: len(images) // HELD_OUT_IMAGES + 1]
        scores, strangeness = np.empty((len(images), training.n_classes)), np.empty(len(images))
        for band in slices(len(images), 64):
            distances = training.distances(0, regions_of(images[band], n_regions), state["gallery"])
            own_group = groups[images[band], None, None] == np.repeat(groups, n_regions)
            distances = np.where(own_group, np.inf, distances.reshape(-1, n_regions, distances.shape[1]))
            verdicts = self.judge(state, distances[None])
            scores[band], strangeness[band] = verdicts.scores, verdicts.strangeness
        return HeldOut(images, Verdicts(scores, strangeness))


def _smallest(distances: Floats, k: int) -> tuple[Indices, Floats]:
    """Each row's k smallest values and their columns, in order. Of equal values the first column wins."""
    left, rows = distances.copy(), np.arange(len(distances))
    columns, values = np.empty((len(left), k), np.intp), np.empty((len(left), k))
    for rank in range(k):  # for a few neighbours, far quicker than a stable sort
        columns[:, rank] = left.argmin(axis=1)
        values[:, rank] = left[rows, columns[:, rank]]
        left[rows, columns[:, rank]] = np.inf
    return columns, values


def _vote(labels: Indices, costs: Floats, n_classes: int) -> tuple[Indices, Floats, Floats]:
    """For each row of voters: the winning class, its voters' mean cost, and every class's share."""
    ranked = np.argsort(costs, axis=1, kind="stable")
    labels, costs = np.take_along_axis(labels, ranked, 1), np.take_along_axis(costs, ranked, 1)
    ballots = labels[..., None] == np.arange(n_classes)
    votes, totals = ballots.sum(axis=1), np.where(ballots, costs[..., None], 0).sum(axis=1)
    winners = np.lexsort((ballots.argmax(axis=1), totals, -votes))[:, 0]
    won = np.arange(len(labels)), winners
    return winners, totals[won] / votes[won], votes / votes.sum(axis=1, keepdims=True)
