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
<<<<<<< HEAD
        squared = sizes - 2 * products(a["vectors"], b["vectors"])
=======
        squared = sizes - 2 * (a["vectors"] @ b["vectors"].T)
>>>>>>> 95828ee (Fit the lanes to the processor, and compile sooner)
        close = squared < CANCELLED[a["vectors"].dtype.name] * sizes
        for row in np.flatnonzero(close.any(axis=1)):
            squared[row, close[row]] = np.square(b["vectors"][close[row]] - a["vectors"][row]).sum(axis=1)
        return np.sqrt(squared, out=squared)
<<<<<<< HEAD


def products(a: Floats, b: Floats) -> Floats:
    """abᵀ. BLAS first rearranges all of b, which for one image's regions takes longer than the products."""
    if len(a) <= 8 and a.dtype == np.float32:
        return _few_products(np.require(a, requirements=["C", "W"]), np.require(b, requirements=["C", "W"]))
    return a @ b.T


@kernel(fastmath=True)
def _few_products(a: Floats, b: Floats) -> Floats:
    """In blocks of 4×2 whose sums stay in registers. Past the end, the last row repeats."""
    out, last = np.empty((len(a), len(b)), np.float32), len(a) - 1
    for j0 in range(0, len(b), 2):
        j1 = min(j0 + 1, len(b) - 1)
        for i0 in range(0, len(a), 4):
            i1, i2, i3 = min(i0 + 1, last), min(i0 + 2, last), min(i0 + 3, last)
            p0 = p1 = p2 = p3 = q0 = q1 = q2 = q3 = np.float32(0)
            for k in range(a.shape[1]):
                x0, x1, x2, x3, p, q = a[i0, k], a[i1, k], a[i2, k], a[i3, k], b[j0, k], b[j1, k]
                p0, p1, p2, p3 = p0 + x0 * p, p1 + x1 * p, p2 + x2 * p, p3 + x3 * p
                q0, q1, q2, q3 = q0 + x0 * q, q1 + x1 * q, q2 + x2 * q, q3 + x3 * q
            out[i0, j0], out[i1, j0], out[i2, j0], out[i3, j0] = p0, p1, p2, p3
            out[i0, j1], out[i1, j1], out[i2, j1], out[i3, j1] = q0, q1, q2, q3
    return out
=======
>>>>>>> 95828ee (Fit the lanes to the processor, and compile sooner)
