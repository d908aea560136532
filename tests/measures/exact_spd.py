"""The `spd` distance and the matrix logarithm from their definitions, in as many digits as it takes."""

import mpmath as mp
import numpy as np


def exact_block(mixtures, k, epsilon=0):
    weight, lifted = mp.mpf(mixtures.weights[0, k]), mp.matrix([1, *mixtures.means[0, k]])
    block = weight * lifted * lifted.T + epsilon * mp.eye(len(lifted))
    block[1:, 1:] += mp.matrix(mixtures.covariances[0, k].tolist())
    return block


def exact_distance(p, q, digits, epsilon=0):
    """Between single mixtures, with components in the order given."""
    with mp.workdps(digits):
        total = 0
        for k in range(p.n_components):
            whiten = lower_inverse(mp.cholesky(exact_block(p, k, epsilon), tol=0))
            values = mp.eigsy(whiten * exact_block(q, k, epsilon) * whiten.T, eigvals_only=True)
            total += sum(mp.log(value) ** 2 for value in values)
        return float(mp.sqrt(total))


def lower_inverse(lower):
    inverse = mp.zeros(lower.rows)
    for i, j in zip(*(index.tolist() for index in np.tril_indices(lower.rows)), strict=True):
        inverse[i, j] = ((i == j) - mp.fsum(lower[i, k] * inverse[k, j] for k in range(j, i))) / lower[i, i]
    return inverse
