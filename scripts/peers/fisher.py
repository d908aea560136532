"""Plain Fisher vectors as parts of the pipeline, to set against the embedding on the same features.

The improved form of Perronnin, Sánchez and Mensink (2010): gradients of a diagonal mixture's means and
variances, signed roots, and a norm of 1.
"""

from collections.abc import Sequence
from typing import ClassVar

import numpy as np
from sklearn.decomposition import PCA
from sklearn.mixture import GaussianMixture

from gmmtex.arrays import Arrays, Floats
from gmmtex.measures.log_euclidean import LogEuclidean
from gmmtex.mixtures.base import MixtureFit, PointSets, Weights
from gmmtex.mixtures.batch import Mixtures


class FisherGradients(MixtureFit):
    """Hands each component's gradients to `FisherVectors` in the place of its mean."""

    sample_size: ClassVar[int] = 16_000

    components: int

    def learn(self, sample: Floats, seed: int) -> Arrays:
        pca = PCA(whiten=True).fit(sample)
        gmm = GaussianMixture(self.components, covariance_type="diag", random_state=seed, tol=1e-2)
        gmm.fit(pca.transform(sample))
        whitening = pca.components_.T / np.sqrt(pca.explained_variance_)
        parts = pca.mean_, whitening, gmm.weights_, gmm.means_, gmm.covariances_
        names = "centre", "whitening", "weights", "means", "variances"
        return {name: part.astype(np.float32) for name, part in zip(names, parts, strict=True)}

    def fit(
        self, point_sets: PointSets, seeds: Sequence[int], learned: Arrays, weights: Weights = None
    ) -> tuple[Mixtures, int]:
        gradients = np.stack([_gradients(points, **learned) for points in point_sets])
        return Mixtures.unchecked(np.ones(gradients.shape[:2]), gradients, np.empty((len(gradients), 0))), 0


def _gradients(
    points: Floats, centre: Floats, whitening: Floats, weights: Floats, means: Floats, variances: Floats
) -> Floats:
    white = whitening.T @ (points - centre).T
    powers = np.concatenate([white, white**2, np.ones_like(white[:1])])
    peaks = np.log(weights) - 0.5 * (np.log(variances) + means**2 / variances).sum(axis=1)
    logs = np.column_stack([means / variances, -0.5 / variances, peaks]) @ powers
    shares = np.exp(np.maximum(logs - logs.max(axis=0), -30))
    first, second, mass = np.split(shares @ (powers / shares.sum(axis=0)).T, [len(white), -1], axis=1)
    by_mean = (first - mass * means) / np.sqrt(variances)
    by_variance = ((second - 2 * means * first + mass * means**2) / variances - mass) / 2**0.5
    return np.hstack([by_mean, by_variance]) / np.sqrt(weights)[:, None]


class FisherVectors(LogEuclidean):
    """The Euclidean distance between the normalised gradients."""

    def embed(self, mixtures: Mixtures, learned: Arrays) -> Arrays:
        gradients = mixtures.means.reshape(len(mixtures), -1)
        roots = np.copysign(np.sqrt(np.abs(gradients)), gradients)
        vectors = roots / np.linalg.norm(roots, axis=1, keepdims=True)
        return {"vectors": vectors.astype(np.float32), "squares": np.ones(len(vectors))}
