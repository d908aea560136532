"""Seeded inputs that many tests share."""

import os
from pathlib import Path

import numpy as np
import pytest

from gmmtex.mixtures.batch import Mixtures

DATA = Path(os.environ.get("GMMTEX_DATA", "data")).resolve()


def needs_data(name):
    return pytest.mark.skipif(not (DATA / name).is_dir(), reason=f"needs {name} in GMMTEX_DATA")


def random_mixtures(seed, count, components, dimension):
    """Well-conditioned mixtures."""
    rng = np.random.default_rng(seed)
    roots = rng.normal(size=(count, components, dimension, dimension + 2))
    covariances = roots @ roots.swapaxes(-1, -2) / dimension + 0.1 * np.eye(dimension)
    weights = rng.dirichlet(np.full(components, 3.0), count)
    return Mixtures(weights, rng.normal(size=(count, components, dimension)), covariances)
