"""Distributions whose truth is known, for the experiments to learn."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from gmmtex.arrays import Floats
from gmmtex.density.gaussians import AxisGaussians, mix_products
from gmmtex.errors import InputError


@dataclass(frozen=True)
class Blocks:
    """A mixture of uniform distributions on boxes: weights (K,), with corners (K, n)."""

    weights: Floats
    low: Floats
    high: Floats

    def cell_probabilities(self, edges: Sequence[Floats]) -> Floats:
        axes = zip(edges, self.low.T[..., None], self.high.T[..., None], strict=True)
        return mix_products(self.weights, [np.diff(np.clip((e - a) / (b - a), 0, 1)) for e, a, b in axes])

    def sample(self, count: int, rng: np.random.Generator) -> Floats:
        parts = rng.choice(len(self.weights), count, p=self.weights / self.weights.sum())
        return rng.uniform(self.low[parts], self.high[parts])


@dataclass(frozen=True)
class Target:
    """A mixture of normal and uniform parts, whose weights sum to 1 together."""

    normals: AxisGaussians
    blocks: Blocks

    @classmethod
    def random(cls, dimension: int, rng: np.random.Generator) -> Self:
        """Six to ten parts of both kinds: centres in [−10, 10], standard deviations in [0.1, 1.5]."""
        count = int(rng.integers(6, 11))
        split = 1 + rng.binomial(count - 2, 0.5)
        weights = rng.dirichlet(np.full(count, 2.0))
        centres, sigmas = rng.uniform(-10, 10, (count, dimension)), rng.uniform(0.1, 1.5, (count, dimension))
        low, high = centres - math.sqrt(3) * sigmas, centres + math.sqrt(3) * sigmas
        return cls(
            AxisGaussians(weights[:split], centres[:split], sigmas[:split]),
            Blocks(weights[split:], low[split:], high[split:]),
        )

    def cell_probabilities(self, edges: Sequence[Floats]) -> Floats:
        return self.normals.cell_probabilities(edges) + self.blocks.cell_probabilities(edges)

    def sample(self, count: int, rng: np.random.Generator) -> Floats:
        normal = rng.binomial(count, self.normals.weights.sum())
        points = np.vstack([self.normals.sample(normal, rng), self.blocks.sample(count - normal, rng)])
        return points[rng.permutation(count)]


@dataclass(frozen=True)
class NoisyCardioid:
    """The curve r = 2(1 − cos θ) with θ uniform, plus noise ½·Normal + ½·Uniform[−0.3, −0.1] on x and y."""

    noise_mean: float
    noise_variance: float

    def __post_init__(self) -> None:
        if not (abs(self.noise_mean) <= 100 and 1e-4 <= self.noise_variance <= 100):
            raise InputError(
                f"The noise has mean {self.noise_mean} and variance {self.noise_variance}. "
                "Give a mean within ±100 and a variance from 0.0001 to 100."
            )

    def sample(self, count: int, rng: np.random.Generator) -> Floats:
        normal = rng.normal(self.noise_mean, math.sqrt(self.noise_variance), (count, 2))
        noise = np.where(rng.random((count, 2)) < 0.5, normal, rng.uniform(-0.3, -0.1, (count, 2)))
        return _cardioid(rng.uniform(0, 2 * math.pi, count)) + noise

    def conditional_density(self, x: Floats, y: Floats) -> Floats:
        """p(y | x) for each pair, by quadrature over θ."""
        curve = _cardioid(np.linspace(0, 2 * math.pi, 2000, endpoint=False))
        along_x = self._noise_density(x[:, None] - curve[:, 0])
        joint = along_x * self._noise_density(y[:, None] - curve[:, 1])
        return joint.sum(axis=1) / along_x.sum(axis=1)

    def _noise_density(self, noise: Floats) -> Floats:
        variance = self.noise_variance
        normal = np.exp(-((noise - self.noise_mean) ** 2) / (2 * variance)) / math.sqrt(
            2 * math.pi * variance
        )
        return (normal + (np.abs(noise + 0.2) < 0.1) / 0.2) / 2


def _cardioid(angles: Floats) -> Floats:
    return (2 * (1 - np.cos(angles)) * np.array([np.cos(angles), np.sin(angles)])).T
