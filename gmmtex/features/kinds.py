"""The ways to describe a region, by the name that `features.kind` gives."""

from gmmtex.features.base import Features
from gmmtex.features.invariant import Invariant
from gmmtex.features.sobel import SobelCovariance

FEATURES: dict[str, type[Features]] = {"sobel-covariance": SobelCovariance, "invariant": Invariant}
