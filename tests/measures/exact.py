"""The textbook formulas between two Gaussians (mean, covariance), in arithmetic too wide to cancel."""

import mpmath
import numpy as np

from gmmtex import Mixtures

mp = mpmath.mp.clone()
mp.dps = 60


def gaussian(mixture, k):
    return mp.matrix(mixture.means[0, k].tolist()), mp.matrix(mixture.covariances[0, k].tolist())


def table(formula, p, q):
    """The formula for each two components of single mixtures, (K, K′)."""
    rows, columns = ([gaussian(side, k) for k in range(side.n_components)] for side in (p, q))
    return np.array([[float(formula(row, column)) for column in columns] for row in rows])


def trace(matrix):
    return mp.fsum(matrix[i, i] for i in range(matrix.rows))


def log_det(matrix):
    return mp.log(mp.det(matrix))


def logarithm(matrix):
    values, vectors = mp.eigsy(matrix)
    return vectors * mp.diag([mp.log(value) for value in values]) * vectors.T


def kl(p, q):
    inverse, gap = mp.inverse(q[1]), p[0] - q[0]
    return (log_det(q[1]) - log_det(p[1]) + trace(inverse * p[1]) + (gap.T * inverse * gap)[0] - len(gap)) / 2


def pooled_square(p, q):
    gap = p[0] - q[0]
    return (gap.T * mp.lu_solve(p[1] + q[1], gap))[0]


def log_overlap(p, q):
    return -(pooled_square(p, q) + log_det(2 * mp.pi * (p[1] + q[1]))) / 2


def squared_wasserstein(p, q):
    root = mp.cholesky(p[1])
    values = mp.eigsy(root.T * q[1] * root, eigvals_only=True)
    return mp.norm(p[0] - q[0]) ** 2 + trace(p[1] + q[1]) - 2 * mp.fsum(map(mp.sqrt, values))


def unit_matrix(p):
    """P in the paper's layout, with the constant coordinate last."""
    n = len(p[0])
    lifted = mp.matrix([*p[0], 1])
    matrix = lifted * lifted.T
    matrix[:n, :n] += p[1]
    return matrix * mp.exp(-log_det(p[1]) / (n + 1))


def lie_group(p, q):
    return mp.mnorm(logarithm(unit_matrix(p)) - logarithm(unit_matrix(q)), "f")


def product(p, q, theta=0.4):
    shapes = mp.mnorm(logarithm(p[1]) - logarithm(q[1]), "f")
    return (1 - theta) * mp.sqrt(2 * pooled_square(p, q)) + theta * shapes


def worst_pair(reference_pairs, components=2):
    """The real pair with the worst covariance in q, each side cut down to its worst components."""
    a, b, _ = reference_pairs
    row, sides = np.linalg.cond(b.cholesky).max(axis=1).argmax(), []
    for side in a[row], b[row]:
        kept = np.linalg.cond(side.cholesky[0]).argsort()[-components:]
        weights, means, covariances = (array[:, kept] for array in side.arrays().values())
        sides.append(Mixtures(weights / weights.sum(), means, covariances))
    return sides
