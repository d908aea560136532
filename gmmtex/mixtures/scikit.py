"""From and to scikit-learn's `GaussianMixture`."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from gmmtex.arrays import Floats
from gmmtex.errors import InputError


def parameters_of(models: Sequence[Any]) -> tuple[list[Floats], list[Floats], list[Floats]]:
    """The fitted models' weights, means and full covariances."""
    if not models:
        raise InputError("models is empty. Give at least one fitted GaussianMixture.")
    for index, model in enumerate(models):
        if not all(
            hasattr(model, name) for name in ("weights_", "means_", "covariances_", "covariance_type")
        ):
            raise InputError(
                f"models[{index}] is {model!r:.60}, not a fitted GaussianMixture. Fit one first."
            )
        if model.means_.shape != models[0].means_.shape:
            raise InputError(
                f"models[{index}] has (components, dimensions) = {model.means_.shape}, but models[0] has "
                f"{models[0].means_.shape}. Make one batch for each size."
            )
    return [m.weights_ for m in models], [m.means_ for m in models], [_full_covariances(m) for m in models]


def _full_covariances(model: Any) -> Floats:
    components, dimension = model.means_.shape
    if model.covariance_type in ("full", "tied"):
        return np.broadcast_to(model.covariances_, (components, dimension, dimension))
    return model.covariances_.reshape(components, -1, 1) * np.eye(dimension)


def fitted_model(weights: Floats, means: Floats, covariances: Floats, cholesky: Floats) -> Any:
    """A `GaussianMixture` in the state that `fit` would leave with these parameters."""
    from scipy.linalg.lapack import dtrtri
    from sklearn.mixture import GaussianMixture

    model = GaussianMixture(len(weights))
    model.weights_, model.means_, model.covariances_ = weights.copy(), means.copy(), covariances.copy()
    model.precisions_cholesky_ = np.array([dtrtri(factor, lower=True)[0].T for factor in cholesky])
    model.precisions_ = model.precisions_cholesky_ @ model.precisions_cholesky_.mT
    model.n_features_in_, model.converged_, model.n_iter_, model.lower_bound_ = (
        means.shape[1],
        True,
        0,
        -np.inf,
    )
    return model
