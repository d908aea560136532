"""The log-Euclidean distance between embedded mixtures."""

from typing import ClassVar, Literal

import numpy as np

from gmmtex.arrays import Arrays, Floats
from gmmtex.geometry.factors import block_factors
from gmmtex.geometry.logarithm import log_of_factors
from gmmtex.measures.base import Measure
from gmmtex.measures.components import as_vectors
from gmmtex.mixtures.batch import Mixtures
from gmmtex.mixtures.order import sort_components

CANCELLED = {"float64": 1e-6, "float32": 1e-4}
"""Where |a − b|² is below this share of |a|² + |b|², a matrix product has too few digits of it left."""


class LogEuclidean(Measure):
    """‖log S_p − log S_q‖_F for the embeddings S. It never exceeds `spd` in the same component order."""

    same_components: ClassVar[bool] = True

    order: Literal["sorted", "given"] = "sorted"
    """How components are paired: by their means' first coordinate, or as they come."""
    precision: Literal["double", "single"] = "double"
    """`single` halves the vectors' memory and the time, and leaves about three digits of a distance."""

    @property
    def gives_vectors(self) -> bool:
        return type(self).between is LogEuclidean.between

    def embed(self, mixtures: Mixtures, learned: Arrays) -> Arrays:
        """`vectors`, the blocks' logarithms as lower triangles of the same norm, and their `squares`."""
        ordered = sort_components(mixtures) if self.order == "sorted" else mixtures
        logarithms = log_of_factors(block_factors(ordered).astype(self.precision, copy=False))
        triangles = as_vectors(logarithms)
        vectors = triangles.reshape(len(mixtures), mixtures.n_components * triangles.shape[2])
        squares = np.square(vectors, dtype=np.float64).sum(axis=1)
        return {"vectors": vectors, "squares": squares}

    def between(self, a: Arrays, b: Arrays) -> Floats:
        sizes = a["squares"][:, None] + b["squares"]
        squared = sizes - 2 * (a["vectors"] @ b["vectors"].T)
        close = squared < CANCELLED[a["vectors"].dtype.name] * sizes
        for row in np.flatnonzero(close.any(axis=1)):
            squared[row, close[row]] = np.square(b["vectors"][close[row]] - a["vectors"][row]).sum(axis=1)
        return np.sqrt(squared, out=squared)
