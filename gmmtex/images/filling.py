"""Stand-ins for invalid pixels, since filters and networks read every pixel."""

from itertools import product

import cv2
import numpy as np

from gmmtex.arrays import Bools, slices
from gmmtex.images.page import Values

TILE = 2048  # bounds the memory of the distance transform


def filled(values: Values, valid: Bools) -> Values:
    """A copy in which each hole mirrors the texture around it. Some pixel must be valid."""
    result = values.copy()
    tiles = list(product(slices(len(valid), TILE), slices(valid.shape[1], TILE)))
    tiles.sort(key=lambda tile: -np.count_nonzero(valid[tile]))
    for tile in tiles:
        if valid[tile].any():
            _mirror(result[tile], valid[tile].copy())
        else:
            fullest, (height, width) = result[tiles[0]], valid[tile].shape
            result[tile] = fullest[
                np.ix_(np.arange(height) % len(fullest), np.arange(width) % fullest.shape[1])
            ]
    return result


def _mirror(values: Values, known: Bools) -> None:
    """Reflect each unknown pixel in the nearest known one. A wide hole takes several passes."""
    for passes_left in range(12, -1, -1):
        if known.all():
            return
        _, labels = cv2.distanceTransformWithLabels(
            (~known).view(np.uint8), cv2.DIST_L2, 5, labelType=cv2.DIST_LABEL_PIXEL
        )
        holes = np.array(np.nonzero(~known))
        nearest = np.array(np.divmod(np.flatnonzero(known)[labels[~known].astype(int) - 1], known.shape[1]))
        mirrored = (2 * nearest - holes).clip(0, np.array(known.shape)[:, None] - 1)
        found = (mirrored == 2 * nearest - holes).all(axis=0) & known[*mirrored]
        if not passes_left or not found.any():
            values[*holes] = values[*np.where(found, mirrored, nearest)]
            return
        values[*holes[:, found]] = values[*mirrored[:, found]]
        known[*holes[:, found]] = True
