"""Texture classification by the geometry of Gaussian mixtures."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from gmmtex.density.grid import GridMixture as GridMixture
    from gmmtex.density.ipe import ipe as ipe
    from gmmtex.errors import InputError as InputError
    from gmmtex.estimators.classify.estimator import TextureClassifier as TextureClassifier
    from gmmtex.estimators.flaws.estimator import FlawDetector as FlawDetector
    from gmmtex.estimators.segment.estimator import TextureSegmenter as TextureSegmenter
    from gmmtex.measures.pairwise import pairwise as pairwise
    from gmmtex.mixtures.batch import Mixtures as Mixtures
    from gmmtex.mixtures.fits import fit_mixtures as fit_mixtures
    from gmmtex.runner import compare as compare
    from gmmtex.runner import run as run

__version__ = "0.3.0"

# Imported on first use, so that `gmmtex --help` loads neither numba nor scikit-learn.
_HOMES = {
    "FlawDetector": "estimators.flaws.estimator",
    "GridMixture": "density.grid",
    "InputError": "errors",
    "Mixtures": "mixtures.batch",
    "TextureClassifier": "estimators.classify.estimator",
    "TextureSegmenter": "estimators.segment.estimator",
    "compare": "runner",
    "fit_mixtures": "mixtures.fits",
    "ipe": "density.ipe",
    "pairwise": "measures.pairwise",
    "run": "runner",
}
__all__ = [
    "FlawDetector",
    "GridMixture",
    "InputError",
    "Mixtures",
    "TextureClassifier",
    "TextureSegmenter",
    "compare",
    "fit_mixtures",
    "ipe",
    "pairwise",
    "run",
]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'gmmtex' has no attribute {name!r}")
    return getattr(import_module(f"gmmtex.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
