"""The density estimates that `density table` and `density plane` compare."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from scipy.special import ndtr, owens_t
from sklearn.mixture import GaussianMixture

from gmmtex.arrays import Floats
from gmmtex.density.gaussians import AxisGaussians
from gmmtex.density.grid import GridMixture

UNITS = 200


@dataclass(frozen=True)
class Method:
    """A row of the table. `fit` takes the samples and returns something that `ipe` accepts."""

    name: str
    components: int | str
    width: float | str
    fit: Callable[[Floats], Any]

    @property
    def label(self) -> str:
        setting = f"t = {self.width}" if isinstance(self.width, float) else self.width or self.components
        return f"{self.name}, {setting}" if setting else self.name


def methods(dimension: int) -> list[Method]:
    """The default one-iteration fit comes first."""

    def on_grid(name: str, width: Any, **settings: Any) -> Method:
        return Method(
            name, UNITS**dimension, width, lambda x: GridMixture(UNITS, width=width, **settings).fit(x)
        )

    return [
        *(on_grid("one-iteration", width) for width in ("auto", 0.5, 1.0, 2.0, 3.0, 5.0)),
        on_grid("pooled", 1.0, update="pooled"),
        on_grid("mid-side", 1.0, update="mid-side"),
        on_grid("ten-iterations", 1.0, n_iter=10),
        *(Method("em", count, "", partial(_em, count)) for count in (2, 10, 50, 200)),
        Method("kde", "", "scott", lambda x: _kde(x, x.std(axis=0) * len(x) ** (-1 / (dimension + 4)))),
        Method("kde", "", "auto", lambda x: _kde(x, math.sqrt(2) * GridMixture(UNITS).fit(x).sigma_)),
        Method("histogram", "", "", lambda x: x),
    ]


def _em(count: int, points: Floats) -> Any:
    mixture = GaussianMixture(count, random_state=0).fit(points)
    return AxisGaussians.from_sklearn(mixture) if points.shape[1] == 1 else PlaneGaussians(mixture)


def _kde(points: Floats, bandwidths: Floats) -> AxisGaussians:
    return AxisGaussians(np.full(len(points), 1 / len(points)), points, np.tile(bandwidths, (len(points), 1)))


@dataclass(frozen=True)
class PlaneGaussians:
    """Exact cell probabilities for a two-dimensional mixture with full covariances, by Owen's T function."""

    mixture: GaussianMixture

    def cell_probabilities(self, edges: Sequence[Floats]) -> Floats:
        means, covariances = self.mixture.means_, self.mixture.covariances_
        sigmas = np.sqrt(np.diagonal(covariances, axis1=1, axis2=2))
        rho = covariances[:, 0, 1] / sigmas.prod(axis=1)
        # The formula divides by both standardised edges, so keep them finite and off zero.
        h, k = (np.clip((edges[i][:, None] - means[:, i]) / sigmas[:, i], -40, 40) + 1e-100 for i in (0, 1))
        h, root = h[:, None], np.sqrt(1 - rho**2)
        owen = owens_t(h, (k / h - rho) / root) + owens_t(k, (h / k - rho) / root)
        cdf = ((ndtr(h) + ndtr(k) - (h * k < 0)) / 2 - owen) @ self.mixture.weights_
        return np.diff(np.diff(cdf, axis=0), axis=1)
