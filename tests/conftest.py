import os
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings

from gmmtex.mixtures.batch import Mixtures

os.environ["GMMTEX_OFFLINE"] = "1"
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=20, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def private_cache(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("GMMTEX_CACHE", str(tmp_path_factory.mktemp("cache")))


@pytest.fixture(scope="session", params=["kth", "uiuc"])
def reference_pairs(request):
    """Real pairs of mixtures (a[i], b[i]) and their `spd` distances in sorted order, computed to 80 digits."""
    pairs = np.load(Path(__file__).parent / "data" / f"{request.param}-pairs.npz")
    a, b = (
        Mixtures(*(pairs[f"{key}_{side}"] for key in ("weights", "means", "covariances"))) for side in "ab"
    )
    return a, b, pairs["distances"]
