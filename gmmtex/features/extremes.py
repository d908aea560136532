"""Descriptors of the few places where an image departs most from its own texture."""

import numpy as np

from gmmtex.arrays import Floats
from gmmtex.features.jets import halve
from gmmtex.runtime.compiled import kernel

RANKS = 6
"""How many of the most extreme windows count."""


def flaws(grey: Floats, half: Floats, zooms: int) -> list[Floats]:
    """Descriptors (RANKS, 5) for each zoom, from a standardised image and its halving.

    Brightness, roughness and grain are averaged in windows all over the image. The descriptors are the
    darkest, brightest, smoothest, roughest and most turned windows, in units of the spread among all.
    So a small flaw moves them as much in a large image as in a small one.
    Even zooms take roughness and grain from the image and odd ones from its halving; windows double in turn.
    """
    stacks = [[half, *_roughness(grey)], [halve(half), *_roughness(half)]]
    described = []
    for zoom in range(zooms):
        if zoom > 1:
            stacks[zoom % 2] = [halve(channel) for channel in stacks[zoom % 2]]
        described.append(_extremes(*stacks[zoom % 2]))
    return described


@kernel(fastmath=True)
def _roughness(grey: Floats) -> Floats:
    """√|∇I|, and the same times the cosine and the sine of twice its angle, summed over 2×2 pixels."""
    height, width = (grey.shape[0] - 1) // 2, (grey.shape[1] - 1) // 2
    maps, line = np.empty((3, height, width), np.float32), np.empty((3, 2 * width), np.float32)
    for y in range(height):
        line.fill(0)
        for row in range(2 * y, 2 * y + 2):
            for x in range(2 * width):
                across, down = grey[row, x + 1] - grey[row, x], grey[row + 1, x] - grey[row, x]
                square = across * across + down * down + np.float32(1e-12)
                root = np.sqrt(np.sqrt(square))
                line[0, x] += root
                line[1, x] += (across * across - down * down) * (root / square)
                line[2, x] += (across + across) * down * (root / square)
        for channel in range(3):
            for x in range(width):
                maps[channel, y, x] = line[channel, 2 * x] + line[channel, 2 * x + 1]
    return maps


def _extremes(brightness: Floats, roughness: Floats, cosine: Floats, sine: Floats) -> Floats:
    turn = np.sqrt(np.square(cosine - cosine.mean()) + np.square(sine - sine.mean()))
    tails = [*_tails(brightness), *_tails(roughness), _tails(turn)[1]]
    return np.log1p(tails).T


@kernel(fastmath=True)
def _tails(channel: Floats) -> Floats:
    """The furthest values below and above the mean, in mean absolute deviations, (2, RANKS)."""
    height, width = channel.shape
    rim = 1 if min(height, width) > 4 else 0  # windows there see mirrored pixels, and so vary more
    count, total, deviation = (height - 2 * rim) * (width - 2 * rim), 0.0, 0.0
    for y in range(rim, height - rim):
        row = channel[y, rim : width - rim]
        for x in range(len(row)):
            total += row[x]
    mean, tails = np.float32(total / count), np.zeros((2, RANKS), np.float32)
    for y in range(rim, height - rim):
        row, low, high, unusual = channel[y, rim : width - rim], -tails[0, -1], tails[1, -1], 0
        for x in range(len(row)):
            deviation += abs(row[x] - mean)
            unusual += (row[x] - mean < low) | (row[x] - mean > high)
        for x in range(len(row) if unusual else 0):
            side, size, rank = int(row[x] > mean), abs(row[x] - mean), RANKS - 1
            if size > tails[side, rank]:
                while rank and size > tails[side, rank - 1]:
                    tails[side, rank] = tails[side, rank - 1]
                    rank -= 1
                tails[side, rank] = size
    for side in range(2):
        for rank in range(RANKS):
            tails[side, rank] /= deviation / count + 1e-3
    return tails
