"""The ways to describe a region, by the name that `features.kind` gives."""

from gmmtex.features.base import Features
from gmmtex.features.dense import Dense
from gmmtex.features.dense_tokens import DenseTokens
from gmmtex.features.invariant import Invariant
from gmmtex.features.octaves import Octaves, OctaveTokens
from gmmtex.features.pretrained import Pretrained
from gmmtex.features.sobel import SobelCovariance

FEATURES: dict[str, type[Features]] = {
    "sobel-covariance": SobelCovariance,
    "invariant": Invariant,
    "pretrained": Pretrained,
    "dense": Dense,
    "dense-tokens": DenseTokens,
    "octaves": Octaves,
    "octave-tokens": OctaveTokens,
}
