"""The embedding of mixtures into SPD matrices, and the geometry there."""

from gmmtex.geometry.embedding import embed, line_element, unembed
from gmmtex.geometry.factors import block_factors
from gmmtex.geometry.maps import exp_map, geodesic, log_map
from gmmtex.geometry.mean import mean_of_factors, riemannian_mean

__all__ = [
    "block_factors",
    "embed",
    "exp_map",
    "geodesic",
    "line_element",
    "log_map",
    "mean_of_factors",
    "riemannian_mean",
    "unembed",
]
