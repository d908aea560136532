"""Lower bounds on the divergences between Gaussians, as one matrix product.

With R = [[1, 0], [μ, L]], KL(p‖q) = ½⟨(R_q R_qᵀ)⁻¹, R_p R_pᵀ⟩ + log det L_q − log det L_p − (n + 1)/2. For
ill-conditioned covariances this is too inexact to be the value. Less what rounding could add, it is a bound.
"""

import numpy as np

from gmmtex.arrays import Floats
from gmmtex.measures.components import as_vectors


def bound_vectors(gaussians: Floats) -> tuple[Floats, Floats]:
    """Vectors u and v of packed Gaussians, such that u_p · v_q is at most the computed KL(p‖q)."""
    size = gaussians.shape[-2]
    log_det, roots = gaussians[..., 0, :1], gaussians[..., :size].copy()
    roots[..., 0, 0] = 1
    inverses = np.broadcast_to(np.eye(size), roots.shape).copy()
    for i in range(1, size):
        inverses[..., i : i + 1, :] -= roots[..., i : i + 1, :i] @ inverses[..., :i, :]
        inverses[..., i, :] /= roots[..., i, i, None]
    # Substitution errs by at most `size` roundings of E = |R⁻¹||R||R⁻¹|, entry by entry. So the product errs
    # by a multiple of ‖|R_q⁻¹| s‖‖E_q s‖ for p's row norms s, and that is below `slack` · s².
    reach = np.abs(inverses)
    errors = reach @ np.abs(roots) @ reach
    ratio = np.linalg.norm(errors, axis=(-2, -1), keepdims=True) / np.linalg.norm(
        reach, axis=(-2, -1), keepdims=True
    )
    slack = 4 * size**2 * np.finfo(float).eps * (ratio * reach**2 + errors**2 / ratio).sum(axis=-2)
    forms = inverses.swapaxes(-1, -2) @ inverses / 2 - slack[..., None] * np.eye(size)
    own = (slack * (roots**2).sum(axis=-1)).sum(axis=-1, keepdims=True)  # the exact kernel subtracts R_q
    ones, spare = np.ones_like(log_det), 1e-9 * np.abs(log_det)
    return (
        np.concatenate([as_vectors(roots @ roots.swapaxes(-1, -2)), ones, -log_det - spare], axis=-1),
        np.concatenate([as_vectors(forms), log_det - spare - size / 2 - own, ones], axis=-1),
    )
