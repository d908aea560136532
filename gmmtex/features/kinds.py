"""The ways to describe a region, by the name that `features.kind` gives."""

from gmmtex.features.base import Features
from gmmtex.features.dense import Dense
from gmmtex.features.dense_tokens import DenseTokens
from gmmtex.features.invariant import Invariant
from gmmtex.features.sobel import SobelCovariance

FEATURES: dict[str, type[Features]] = {
    "sobel-covariance": SobelCovariance,
    "invariant": Invariant,
    "dense": Dense,
    "dense-tokens": DenseTokens,
}
