"""Dense feature maps through the cache. Only a network's cost more to compute than to read back."""

import numpy as np

from gmmtex.arrays import Arrays, Pixels
from gmmtex.features.base import Features
from gmmtex.features.dense import planar_map
from gmmtex.features.maps import FeatureMap
from gmmtex.runtime.cache import Cache, Key


def describe_cached(features: Features, pixels: Pixels, cache: Cache | None) -> dict[str, list[FeatureMap]]:
    """Every view, on regular grids. Those of a network are kept in the cache."""
    costly = features.network_views
    if not costly or cache is None:
        return features.describe(pixels, features.views)

    def compute() -> Arrays:
        return {
            f"{view} {place} {found.scale:g}": np.moveaxis(found.descriptors, -1, 0)
            for view, maps in features.describe(pixels, costly).items()
            for place, found in enumerate(maps)
        }

    stored = cache.remember(Key.of(features, "features").add("maps", features.identity, pixels), compute)
    described = features.describe(pixels, [view for view in features.views if view not in costly])
    for name in sorted(stored):
        view, _, stride = name.split()
        described.setdefault(view, []).append(planar_map(stored[name], pixels.shape, int(stride)))
    return {view: described[view] for view in features.views}
