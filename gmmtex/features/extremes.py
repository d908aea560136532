"""Descriptors of the few places where an image departs most from its own texture."""

import numpy as np

from gmmtex.arrays import Floats
from gmmtex.features.jets import halve
from gmmtex.runtime.compiled import kernel, subroutine

RANKS = 6
"""How many of the most extreme windows count."""


@kernel(fastmath=True)
def flaws(grey: Floats, half: Floats, zooms: int) -> Floats:
    """Descriptors (zooms, RANKS, 5), from a standardised image and its halving.

    Brightness, roughness and grain are averaged in windows all over the image. The descriptors are the
    darkest, brightest, smoothest, roughest and most turned windows, in units of the spread among all.
    So a small flaw moves them as much in a large image as in a small one.
    Even zooms take roughness and grain from the image and odd ones from its halving; windows double in turn.
    """
    described = np.empty((zooms, RANKS, 5), np.float32)
    for first in range(2):
        brightness = halve(half) if first else half
        roughness, cosine, sine = _roughness(half if first else grey)
        for zoom in range(first, zooms, 2):
            if zoom > 1:
                brightness, roughness = halve(brightness), halve(roughness)
                cosine, sine = halve(cosine), halve(sine)
            for place, channel in enumerate((brightness, roughness, _turn(cosine, sine))):
                tails = _tails(channel)
                for side in range(place // 2, 2):  # the least turned windows tell nothing
                    for rank in range(RANKS):
                        described[zoom, rank, min(2 * place + side, 4)] = np.log1p(tails[side, rank])
    return described


@subroutine(fastmath=True)
def _roughness(grey: Floats) -> tuple[Floats, Floats, Floats]:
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
    return maps[0], maps[1], maps[2]


@subroutine(fastmath=True)
def _turn(cosine: Floats, sine: Floats) -> Floats:
    """How far each window's grain lies from the mean of all."""
    (height, width), turn, cosines, sines = cosine.shape, np.empty(cosine.shape, np.float32), 0.0, 0.0
    for y in range(height):
        for x in range(width):
            cosines, sines = cosines + cosine[y, x], sines + sine[y, x]
    usual_cosine, usual_sine = np.float32(cosines / turn.size), np.float32(sines / turn.size)
    for y in range(height):
        for x in range(width):
            a, b = cosine[y, x] - usual_cosine, sine[y, x] - usual_sine
            turn[y, x] = np.sqrt(a * a + b * b)
    return turn


@subroutine(fastmath=True)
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
