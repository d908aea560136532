"""Mixtures of Gaussians whose coordinates are independent, wherever they lie."""

import math
from collections.abc import Sequence
from dataclasses import astuple, dataclass
from typing import Any, Self

import numpy as np
from scipy.special import ndtr

from gmmtex.arrays import Floats, Indices
from gmmtex.runtime.compiled import kernel


@dataclass(frozen=True)
class AxisGaussians:
    """Weights (K,), which may sum to less than 1, with means and standard deviations (K, n)."""

    weights: Floats
    means: Floats
    sigmas: Floats

    @classmethod
    def from_sklearn(cls, mixture: Any) -> Self:
        """A fitted one-dimensional `GaussianMixture`, of any covariance type."""
        sigmas = np.sqrt(mixture.covariances_).reshape(-1, 1)
        return cls(mixture.weights_, mixture.means_, np.broadcast_to(sigmas, mixture.means_.shape))

    def __add__(self, other: Self) -> Self:
        """The components of both."""
        return type(self)(*map(np.concatenate, zip(astuple(self), astuple(other), strict=True)))

    def log_density(self, points: Floats, *, plus: Floats) -> Floats:
        """log(plus + density) at points (m, n); finite also where the density itself underflows."""
        log_peaks = np.log(self.weights) - np.log(math.sqrt(2 * math.pi) * self.sigmas).sum(axis=1)
        return _log_density(points, plus, log_peaks, self.means, 1 / self.sigmas)

    def cell_probabilities(self, edges: Sequence[Floats]) -> Floats:
        """The mass in each cell of the product of one array of edges per axis."""
        axes = zip(edges, self.means.T, self.sigmas.T, strict=True)
        return mix_products(self.weights, [np.diff(normal_cdfs(*axis)) for axis in axes])

    def box_probabilities(self, low: Floats, high: Floats) -> Floats:
        """The mass between each pair of corners (m, n)."""
        axes = zip(low.T, high.T, self.means.T, self.sigmas.T, strict=True)
        return self.weights @ np.prod(
            [normal_cdfs(b, *at) - normal_cdfs(a, *at) for a, b, *at in axes], axis=0
        )

    def sample(self, count: int, rng: np.random.Generator) -> Floats:
        """Independent draws, (count, n)."""
        points = np.empty((count, self.means.shape[1]))
        _draw(rng, *_alias_table(self.weights), self.means, self.sigmas, points)
        return points


def normal_cdfs(values: Floats, means: Floats, sigmas: Floats) -> Floats:
    """Each of K normal distribution functions at each of m values: (K, m)."""
    return ndtr((values[:, None] - means) / sigmas).T


def mix_products(weights: Floats, factors: Sequence[Floats]) -> Floats:
    """Σₖ weights[k]·factors[0][k, a]·factors[1][k, b]…, indexed by a, b, …"""
    axes = "abc"[: len(factors)]
    return np.einsum(f"k,k{',k'.join(axes)}->{axes}", weights, *factors, optimize=True)


@kernel
def _alias_table(weights: Floats) -> tuple[Floats, Indices]:
    """Walker's table: slot k gives component `aliases[k, 0]` with chance `kept[k]`, else `aliases[k, 1]`."""
    kept = weights * (len(weights) / weights.sum())
    aliases = (np.arange(2 * len(weights)) // 2).reshape(-1, 2)
    order = np.concatenate((np.flatnonzero(kept < 1), np.flatnonzero(kept >= 1)))
    donor = np.sum(kept < 1)
    for slot in range(len(order)):
        if slot < donor < len(order):
            aliases[order[slot], 1] = order[donor]
            kept[order[donor]] -= 1 - kept[order[slot]]
            donor += kept[order[donor]] < 1
    return kept, aliases


@kernel
def _draw(
    rng: np.random.Generator, kept: Floats, aliases: Indices, means: Floats, sigmas: Floats, points: Floats
) -> None:
    for point in range(len(points)):
        chance = rng.random() * len(kept)
        slot = int(chance)
        k = aliases[slot, int(chance - slot >= kept[slot])]
        for axis in range(means.shape[1]):
            points[point, axis] = means[k, axis] + sigmas[k, axis] * rng.standard_normal()


@kernel
def _log_density(points: Floats, plus: Floats, log_peaks: Floats, means: Floats, scales: Floats) -> Floats:
    logs = np.empty(len(points))
    for point in range(len(points)):
        total = math.log(plus[point])
        for k in range(len(means)):
            term = log_peaks[k]
            for axis in range(points.shape[1]):
                term -= 0.5 * ((points[point, axis] - means[k, axis]) * scales[k, axis]) ** 2
            gap = abs(term - total)
            total = max(term, total) + (math.log1p(math.exp(-gap)) if gap < 25 else 0.0)
        logs[point] = total
    return logs
