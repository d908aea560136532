"""Three models of a feature map of good texture, and how far each point of another map lies from them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from gmmtex.arrays import Floats, slices
from gmmtex.mixtures.base import MixtureFit
from gmmtex.mixtures.batch import Mixtures
from gmmtex.planes import blurred

RARE = 0.1
"""A component with less than this of an equal share may be a flaw among the good images, and is dropped."""
SHRINKAGE, DRIFT_SHRINKAGE = 0.01, 0.05
"""The share of each descriptor's overall variance that is added to every component's."""
LEAST_VARIANCE = 1e-8
CHUNK_VALUES = 2**17
ANCHOR_SAMPLE = 3000
POINTS_PER_NUMBER = 40
"""A component needs this many points for each number in a descriptor."""
CODES, POINTS_PER_CODE = 256, 12
NARROW, WIDE = 8, 32
"""The σ in pixels over which surprise is smoothed, at most and for drift."""


@dataclass(frozen=True)
class Components:
    """A mixture in the form that gives Mahalanobis distances."""

    whitenings: Floats
    """(K, n, n): the inverses of the covariances' Cholesky factors."""
    centres: Floats
    """(K, n): the means after them."""

    @classmethod
    def learn(cls, sets: Sequence[Floats], fit: MixtureFit, seed: int) -> list[Self]:
        """One for each set of points. The last set holds the others."""
        affordable = max(1, len(sets[-1]) // (POINTS_PER_NUMBER * sets[-1].shape[1]))
        fit = fit.model_copy(update={"components": min(getattr(fit, "components", 1), affordable)})
        learned = fit.learn(sets[-1][:: len(sets[-1]) // ANCHOR_SAMPLE + 1], seed)
        mixtures, _ = fit.fit(sets, [seed] * len(sets), learned)
        return [cls.of(mixtures[row], SHRINKAGE) for row in range(len(sets))]

    @classmethod
    def of(cls, mixture: Mixtures, shrinkage: float) -> Self:
        """From a batch of one."""
        [weights], [means], [covariances] = mixture.weights, mixture.means, mixture.covariances
        overall = weights @ (covariances.diagonal(0, 1, 2) + (means - weights @ means) ** 2)
        kept = weights >= RARE / len(weights)
        factors = np.linalg.cholesky(covariances[kept] + np.diag(shrinkage * overall + LEAST_VARIANCE))
        whitenings = np.linalg.inv(factors)
        centres = np.einsum("kij,kj->ki", whitenings, means[kept])
        return cls(whitenings.astype(np.float32), centres.astype(np.float32))

    def surprise(self, planes: Floats, stride: int) -> Floats:
        """log(1 + d²/n) at each point, smoothed, where d is the distance to the nearest component.

        A density would not do: smooth texture is likelier than any other, so a smeared patch would pass.
        """
        count, n = self.centres.shape
        points, squares = planes.reshape(n, -1), np.empty(planes[0].size, np.float32)
        for part in slices(len(squares), CHUNK_VALUES // (count * n) + 256):
            offsets = (self.whitenings.reshape(-1, n) @ points[:, part]).reshape(count, n, -1)
            offsets -= self.centres[..., None]
            squares[part] = np.einsum("knp,knp->kp", offsets, offsets).min(axis=0)
        return _smoothed(np.log1p(squares / n), planes, min(1, NARROW / stride))


@dataclass(frozen=True)
class Codebook:
    """Many round components of one size. They follow a network's tokens more closely than a few full ones."""

    codes: Floats
    """(K, n)"""

    @classmethod
    def learn(cls, sets: Sequence[Floats], fit: MixtureFit, seed: int) -> list[Self]:
        from sklearn.cluster import KMeans

        def codes_of(points: Floats) -> Floats:
            points = points[np.unique(points.sum(axis=1), return_index=True)[1]]  # a token fills several
            count = min(CODES, len(points) // POINTS_PER_CODE + 1)
            found = KMeans(count, init="random", n_init=1, max_iter=4, random_state=seed).fit(points)
            sizes = np.bincount(found.labels_, minlength=count)
            return found.cluster_centers_[sizes >= RARE * sizes.mean()]

        return [cls(codes_of(points)) for points in sets]

    def surprise(self, planes: Floats, stride: int) -> Floats:
        """The logarithm of each unit vector's squared distance to the nearest code, smoothed."""
        halves = np.square(self.codes).sum(axis=1, keepdims=True) / 2
        points = planes.reshape(len(planes), -1)
        least = [
            (halves - self.codes @ points[:, part]).min(axis=0) for part in slices(points.shape[1], 2048)
        ]
        squares = 1 + 2 * np.concatenate(least)
        return _smoothed(np.log(np.maximum(squares, 0) + 1e-3), planes, 0.5)


@dataclass(frozen=True)
class Drift:
    """A Gaussian of the drift along the grain: the direction in which good texture changes less."""

    grain: int
    """The half of a map that it reads: 0 for down, 1 for across."""
    gaussian: Components

    @classmethod
    def learn(cls, sets: Sequence[Floats], fit: MixtureFit, seed: int) -> list[Self]:
        def gaussian(points: Floats, grain: int) -> Components:
            own = np.hsplit(points, 2)[grain]
            moments = np.ones(1), own.mean(axis=0, keepdims=True), np.cov(own.T, bias=True)[None]
            return Components.of(Mixtures.unchecked(*(moment[None] for moment in moments)), DRIFT_SHRINKAGE)

        steadiness = [np.log(gaussian(sets[-1], way).whitenings[0].diagonal()).sum() for way in (0, 1)]
        grain = int(np.argmax(steadiness))
        return [cls(grain, gaussian(points, grain)) for points in sets]

    def surprise(self, planes: Floats, stride: int) -> Floats:
        own = np.split(planes, 2)[self.grain]
        return _smoothed(self.gaussian.surprise(own, stride), planes, WIDE / stride)


Normality = Components | Codebook | Drift


def _smoothed(values: Floats, planes: Floats, sigma: float) -> Floats:
    return blurred(values.reshape(1, *planes.shape[1:]), sigma)[0]
