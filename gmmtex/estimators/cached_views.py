"""Dense feature maps through the cache. Only a network's cost more to compute than to read back."""

import threading
from collections.abc import Sequence

import numpy as np

from gmmtex.arrays import Pixels
from gmmtex.features.base import Features
from gmmtex.features.dense import planar_map
from gmmtex.features.maps import FeatureMap
from gmmtex.runtime.cache import Cache, Key

_caching = threading.Lock()


def describe_cached(
    features: Features, cheap: Sequence[str], pixels: Pixels, cache: Cache | None
) -> dict[str, list[FeatureMap]]:
    """Every view, on regular grids. All but the `cheap` ones are kept in the cache."""
    costly = [view for view in features.views if view not in cheap]
    if not costly or cache is None:
        return features.describe(pixels, features.views)
    key = Key.of(features, "features").add("maps", features.identity, pixels)
    with _caching:
        stored = cache.get(key)
    if stored is None:
        stored = {
            f"{view} {place} {found.scale:g}": np.moveaxis(found.descriptors, -1, 0)
            for view, maps in features.describe(pixels, costly).items()
            for place, found in enumerate(maps)
        }
        with _caching:
            cache.put(key, stored)
    described = features.describe(pixels, cheap)
    for name in sorted(stored):
        view, _, stride = name.split()
        described.setdefault(view, []).append(planar_map(stored[name], pixels.shape, int(stride)))
    return described
