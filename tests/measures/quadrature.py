"""Integrals over mixtures in one and two dimensions, by the trapezoid rule."""

import numpy as np
from scipy.special import logsumexp
from scipy.stats import multivariate_normal


def densities(p, q):
    """The log densities of two of `random_mixtures` on one grid, and the volume of its cells."""
    axis, step = np.linspace(-25, 25, 401, retstep=True)
    points = np.stack(np.meshgrid(*[axis] * p.n_features), axis=-1).reshape(-1, p.n_features)

    def log_density(mixture):
        parts = zip(mixture.means[0], mixture.covariances[0], strict=True)
        return logsumexp([multivariate_normal(*part).logpdf(points) for part in parts], 0, mixture.weights.T)

    return log_density(p), log_density(q), step**p.n_features
