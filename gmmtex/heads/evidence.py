"""The weights of several kernels under which the training labels are most probable."""

import numpy as np

from gmmtex.arrays import Floats

STEPS = 25


def kernel_weights(kernels: Floats, targets: Floats, least_noise: float) -> tuple[Floats, float]:
    """Weights w ≥ 0 that sum to 1 for kernels (V, n, n), and the variance of the noise in the same units.

    The columns of `targets` are taken as draws from a Gaussian process with the covariance Σ wᵥKᵥ + noise.
    MacKay's fixed point maximises their likelihood, which drives the weights of useless kernels to zero.
    """
    n = len(targets)
    centring = np.eye(n) - 1 / n
    terms = np.stack([*map(_definite, centring @ kernels @ centring), np.eye(n)])
    flat, targets = terms.reshape(len(terms), -1), centring @ targets
    weights = np.full(len(terms), targets.var() / len(terms))
    for _ in range(STEPS):
        precision = np.linalg.inv((weights @ flat).reshape(n, n))
        duals = precision @ targets
        explained, expected = flat @ (duals @ duals.T).ravel(), targets.shape[1] * flat @ precision.ravel()
        weights *= explained.clip(0) / expected.clip(1e-6)
        weights[-1] = max(weights[-1], least_noise * weights.sum())
    signal = weights[:-1].sum() + 1e-12
    return weights[:-1] / signal, float(weights[-1] / signal)


def _definite(kernel: Floats) -> Floats:
    """The nearest positive semidefinite matrix. Only distances that are not Euclidean need it."""
    values, vectors = np.linalg.eigh(kernel + kernel.T)
    return (vectors * (values.clip(0) / 2)) @ vectors.T
