"""Descriptors of the few places where an image departs most from its own texture."""

from collections.abc import Sequence

import numpy as np

from gmmtex.arrays import Floats
from gmmtex.compiled import kernel
from gmmtex.features.jets import Pyramid, grid_of, halve

RANKS = 3


def flaws(grey: Floats, windows: Sequence[float]) -> list[Floats]:
    """For each window's σ, descriptors (ranks, 6) of an image with a standard deviation of 1.

    Brightness, roughness and grain are averaged in windows all over the image. Each gives its highest
    and its lowest windows, in units of the spread among all. A flaw moves these however small it is.
    """
    half = halve(grey)
    channels = [Pyramid(channel) for channel in (half, *map(halve, _roughness(grey)))]
    described = []
    for window in windows:
        grid = grid_of(half.shape, window * 0.75)
        maps = np.stack([channel.jets(window / 2, grid) for channel in channels])
        described.append(_extremes(maps))
    return described


def _roughness(grey):
    gx = np.diff(grey, axis=1, append=grey[:, -1:])
    gy = np.diff(grey, axis=0, append=grey[-1:])
    s = gx * gx + gy * gy
    r = np.sqrt(np.sqrt(s)) + 1e-6
    return r, (gx * gx - gy * gy) / (s + 1e-6) * r, 2 * gx * gy / (s + 1e-6) * r


def _extremes(maps):
    import os

    mode = os.environ.get("FM", "v")
    rows = [maps[0, 3] + maps[0, 5], maps[1, 0] if "v" in mode else maps[1, 3] + maps[1, 5]]
    a, b = (maps[i, 0] - maps[i, 0].mean() for i in (2, 3))
    rows.append(np.sqrt(a * a + b * b))
    z = np.sort(rows, axis=1)
    n = z.shape[1]
    z -= z[:, [n // 2]]
    z /= np.abs(z).mean(axis=1, keepdims=True) + 1e-4
    k = min(n, int(os.environ.get("FR", 3)))
    return np.log1p(np.concatenate([-z[:2, :k], z[:, ::-1][:, :k]])).T
