"""The embedding as the paper lays it out (Theorem 4), its inverse, and the metric it induces (Theorem 5)."""

import numpy as np
from numpy.typing import ArrayLike

from gmmtex.arrays import Floats, Indices
from gmmtex.errors import InputError
from gmmtex.geometry.factors import inverse_factors
from gmmtex.mixtures import checks
from gmmtex.mixtures.batch import Mixtures


def embed(mixtures: Mixtures) -> Floats:
    """S = [[A, X], [Xᵀ, B]] for each mixture, (N, K(n + 1), K(n + 1)).

    A, X and B are block diagonal, with the blocks Σₖ + πₖμₖμₖᵀ, πₖμₖ and πₖ. Forming S rounds away any part
    of Σ below 1e-16·πμμᵀ; `block_factors` keeps it.
    """
    _require_mixtures(mixtures)
    weights, means = mixtures.weights, mixtures.means
    lifted = np.concatenate([means, np.ones_like(weights)[..., None]], axis=-1)
    blocks = weights[..., None, None] * (lifted[..., :, None] * lifted[..., None, :])
    blocks[..., :-1, :-1] += mixtures.covariances
    rows, columns = _block_places(mixtures.n_components, mixtures.n_features)
    matrices = np.zeros((len(mixtures), rows.size, rows.size))
    matrices[:, rows, columns] = blocks
    return matrices


def unembed(matrices: ArrayLike, *, n_components: int, normalise: bool = False) -> Mixtures:
    """The mixtures whose embeddings are `matrices`, (N, K(n + 1), K(n + 1)).

    Raises `InputError` for a matrix that is no mixture's embedding. Geodesics and means keep the layout but
    not the weights' sum; `normalise` divides the weights by it.
    """
    matrices = checks.symmetric("matrices", matrices)
    size = matrices.shape[-1]
    if matrices.ndim != 3 or not 0 < n_components < size or size % n_components:
        raise InputError(
            f"matrices has the shape {matrices.shape}. With n_components={n_components}, give "
            "(N, K(n + 1), K(n + 1)) for some dimension n ≥ 1."
        )
    checks.cholesky_factors("matrices", matrices)
    rows, columns = _block_places(n_components, size // n_components - 1)
    roots = np.sqrt(matrices.diagonal(axis1=1, axis2=2))
    stray = np.abs(matrices) > checks.ROUNDING * roots[:, :, None] * roots[:, None, :]
    stray[:, rows, columns] = False
    if stray.any():
        index = checks.first(stray)
        raise InputError(
            f"{checks.entry('matrices', index)} is {matrices[index]:.3g}, where the embedding of "
            f"{n_components} components has 0. Check n_components."
        )
    blocks = matrices[:, rows, columns]
    weights = blocks[..., -1, -1]
    means = blocks[..., :-1, -1] / weights[..., None]
    covariances = blocks[..., :-1, :-1] - weights[..., None, None] * (
        means[..., :, None] * means[..., None, :]
    )
    return Mixtures(
        weights / weights.sum(axis=1, keepdims=True) if normalise else weights, means, covariances
    )


def line_element(
    mixtures: Mixtures, *, d_weights: ArrayLike = 0, d_means: ArrayLike = 0, d_covariances: ArrayLike = 0
) -> Floats:
    """ds² = Σₖ [½(dπₖ/πₖ)² + πₖ dμₖᵀΣₖ⁻¹dμₖ + ½tr((Σₖ⁻¹dΣₖ)²)] at each mixture, (N,).

    The changes broadcast to the shapes of the mixtures' arrays; otherwise `InputError`. This equals
    ½tr((S⁻¹dS)²), so a small step has the `spd` distance √(2ds²).
    """
    _require_mixtures(mixtures)
    d_weights = _change("d_weights", d_weights, mixtures.weights)
    d_means = _change("d_means", d_means, mixtures.means)
    d_covariances = _change("d_covariances", d_covariances, mixtures.covariances)
    whiten = inverse_factors(mixtures.cholesky)
    shifts = np.square(whiten @ d_means[..., None]).sum(axis=(-2, -1))
    strains = np.square(whiten @ checks.symmetric("d_covariances", d_covariances) @ whiten.mT).sum(
        axis=(-2, -1)
    )
    return (np.square(d_weights / mixtures.weights) / 2 + mixtures.weights * shifts + strains / 2).sum(axis=1)


def _block_places(components: int, dimension: int) -> tuple[Indices, Indices]:
    """The rows (K, n + 1, 1) and columns (K, 1, n + 1) of S that hold each component's block."""
    corner = components * dimension
    places = np.column_stack([np.arange(corner).reshape(components, -1), corner + np.arange(components)])
    return places[:, :, None], places[:, None, :]


def _change(name: str, values: ArrayLike, of: Floats) -> Floats:
    change = checks.real_array(name, values)
    try:
        return np.broadcast_to(change, of.shape)
    except ValueError:
        raise InputError(f"{name} has the shape {change.shape}. Give {of.shape}.") from None


def _require_mixtures(mixtures: object) -> None:
    if not isinstance(mixtures, Mixtures):
        raise InputError(f"mixtures is a {type(mixtures).__name__}. Give a gmmtex.Mixtures.")
