"""KL(p‖q) estimated from a sample of p."""

import numpy as np
from pydantic import Field

from gmmtex.arrays import Arrays, Floats
from gmmtex.measures.gaussians import STRIP, whitened_squares
from gmmtex.measures.kl import Divergence
from gmmtex.mixtures.batch import Mixtures
from gmmtex.runtime.compiled import inlined, kernel
from gmmtex.runtime.lanes import LANES, exp, lane_sum, load, log, maximum, scratch, splat, store

BATCH = STRIP * LANES
DRAWN = 64
"""Points drawn at a time, so that the sample is the same for any number of lanes."""


class MonteCarloKl(Divergence):
    """The mean of log p(x) − log q(x) over a sample of p.

    Each mixture has one sample, made from the same seeded normal draws as every other's, with its points
    shared among the components in proportion to their weights. The estimate is unbiased.
    """

    samples: int = Field(default=512, ge=1, le=1_000_000)
    """Rounded up to a multiple of 64."""
    seed: int = Field(default=0, ge=0)

    def embed(self, mixtures: Mixtures, learned: Arrays) -> Arrays:
        arrays, noise = super().embed(mixtures, learned), self._noise(mixtures.n_features)
        singles = zip(*(side[:, None] for side in _parameters(arrays)), strict=True)
        own = [_mean_log_densities(*noise, *single, *single).item() for single in singles]
        return {**arrays, "own": np.array(own)}

    def seconds_per_pair(self, a: Arrays, b: Arrays) -> float:
        return self.samples * (1e-9 + 1.5e-11 * b["gaussians"][0].size)

    def _directed(self, p: Arrays, q: Arrays) -> Floats:
        noise = self._noise(p["gaussians"].shape[2] - 1)
        return p["own"][:, None] - _mean_log_densities(*noise, *_parameters(p), *_parameters(q))

    def _noise(self, dimension: int) -> tuple[Floats, float]:
        """Standard normal draws (batches, n, BATCH), and the offset of the ladder that picks components."""
        rng = np.random.default_rng(self.seed)
        normals = rng.standard_normal((-(-self.samples // DRAWN), dimension, DRAWN // BATCH, BATCH))
        return np.ascontiguousarray(normals.swapaxes(1, 2).reshape(-1, dimension, BATCH)), rng.random()


def _parameters(arrays: Arrays) -> tuple[Floats, Floats]:
    """Writable copies, so that numba compiles only once."""
    return arrays["weights"].copy(), arrays["gaussians"].copy()


@kernel
def _mean_log_densities(
    normals: Floats, offset: float, p_weights: Floats, p: Floats, q_weights: Floats, q: Floats
) -> Floats:
    """The mean of log q over p's sample, less the constant in 2π: (N, M)."""
    batches, (components, size) = len(normals), q.shape[1:3]
    points, strip, terms = scratch(size * STRIP), scratch(size * STRIP), scratch(components * STRIP)
    means, heights = np.zeros((len(p), len(q))), np.empty(q_weights.shape)
    for b, k in np.ndindex(q_weights.shape):
        heights[b, k] = np.log(q_weights[b, k]) - q[b, k, 0, 0]
    # Making a sample again takes about as long as a few pairs; storing them all could take gigabytes.
    for a, batch in np.ndindex((len(p), batches)):
        _draw(p_weights[a], p[a], normals[batch], batch * BATCH + offset, batches * BATCH, points)
        for b in range(len(q)):
            for k in range(components):
                gaussian = q[b, k]
                for i in range(1, size):
                    for j in range(STRIP * i, STRIP * i + STRIP):
                        store(strip, j, load(points, j) - gaussian[i, 0])
                squares = whitened_squares(gaussian, strip, 1)
                for j in range(STRIP):
                    store(terms, STRIP * k + j, heights[b, k] - 0.5 * squares[j])
            peaks, product = splat(0.0), splat(1.0)
            for j in range(STRIP):
                peak, total = load(terms, j), splat(0.0)
                for k in range(1, components):
                    peak = maximum(peak, load(terms, STRIP * k + j))
                for k in range(components):
                    total += exp(maximum(-100.0, load(terms, STRIP * k + j) - peak))
                peaks, product = peaks + peak, product * total
            means[a, b] += lane_sum(peaks + log(product)) / (batches * BATCH)
    return means


@inlined
def _draw(
    weights: Floats, gaussians: Floats, normals: Floats, rung: float, rungs: int, points: Floats
) -> None:
    """A batch of μ + Lz. Point s is from the component whose share of [0, 1] holds (rung + s) / rungs."""
    k, reach = 0, weights[0]
    for s in range(BATCH):
        while reach * rungs <= rung + s and k + 1 < len(weights):
            k += 1
            reach += weights[k]
        for i in range(1, gaussians.shape[1]):
            step = 0.0
            for j in range(i):
                step += gaussians[k, i, j + 1] * normals[j, s]
            points[i * BATCH + s] = gaussians[k, i, 0] + step
