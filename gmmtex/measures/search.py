"""Nearest neighbours."""

from collections.abc import Sequence

from gmmtex.arrays import Arrays, Floats, Indices
from gmmtex.measures.base import Measure
from gmmtex.measures.tiles import distance_matrix


def nearest_distances(
    measure: Measure,
    a: Arrays,
    b: Arrays | None = None,
    *,
    k: int,
    splits: Sequence[tuple[Indices, Indices]] | None = None,
    n_jobs: int | None,
) -> Floats:
    """`distance_matrix`'s values for each row's k nearest columns, ties included; maybe inf elsewhere."""
    return distance_matrix(measure, a, b, n_jobs=n_jobs)
