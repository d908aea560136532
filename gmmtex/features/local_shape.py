"""Descriptors of the image's local shape that rotation, mirroring, brightness and contrast leave alone."""

from typing import NamedTuple

import numpy as np

from gmmtex.arrays import Floats
from gmmtex.runtime.compiled import kernel, subroutine

FAINT = np.float32(1e-3)
"""Derivatives below this share of the image's contrast are rounding noise, and have no direction."""
SIZES = 5


class Shape(NamedTuple):
    """Derivatives, split into what a rotation leaves and what it turns. A first axis may hold scales."""

    maps: Floats
    """(…, 9, columns, rows). First the `SIZES`: signed roots of |∇I|, ΔI, |ΔI|, the Hessian's anisotropy, and
    its part along ∇I. Then unit vectors along ∇I, and at twice the angle of the Hessian's main axis."""
    energy: Floats
    """(…): the mean of the squared derivatives."""


def shape_of(jets: Floats) -> Shape:
    """From the jets (…, 6, columns, rows) of an image with a standard deviation of 1."""
    scales, (columns, rows) = jets.shape[:-3], jets.shape[-2:]
    maps, energy = _split_each(jets.reshape(-1, 6, columns * rows))
    return Shape(maps.reshape(*scales, -1, columns, rows), energy.reshape(scales) + float(FAINT) ** 2)


def invariants(maps: Floats, energy: Floats, *, normalise: bool) -> Floats:
    """Descriptors (rows, columns, 5 · scales): each scale's sizes.

    `normalise` divides the derivatives by the geometric mean of their own scale's amplitude and that of
    all the scales, which takes out the zoom's contrast and half of its blur.
    """
    gains = (energy.sum() / len(energy) * energy) ** (-0.125 if normalise else 0)
    return (maps[:, :SIZES] * gains.astype(np.float32)[:, None, None, None]).reshape(-1, *maps.shape[2:]).T


def orientations(maps: Floats, energy: Floats) -> Floats:
    """The directions times their strength, (scales, 4, columns, rows). They turn with the image."""
    gains = energy.astype(np.float32)[:, None, None, None] ** -0.25
    return maps[:, SIZES:] * maps.take([0, 0, 3, 3], axis=1) * gains


@kernel(fastmath={"contract", "reassoc"})
def _split_each(jets: Floats) -> tuple[Floats, Floats]:
    maps, energy = np.empty((len(jets), SIZES + 4, jets.shape[2]), np.float32), np.empty(len(jets))
    for scale in range(len(jets)):
        energy[scale] = _split(jets[scale], maps[scale])
    return maps, energy


@subroutine(fastmath={"contract", "reassoc"})
def _split(jets: Floats, maps: Floats) -> float:
    count, energy = jets.shape[1], np.float32(0)
    # Several short loops: with more rows in one, the compiler gives up proving that they are apart.
    for p in range(count):
        x, y = jets[1, p], jets[2, p]
        slope = np.sqrt(x * x + y * y)
        inverse = np.float32(1) / (slope + FAINT)
        maps[0, p], maps[5, p], maps[6, p] = np.sqrt(slope), x * inverse, y * inverse
        energy += x * x + y * y
    for p in range(count):
        a, b = jets[3, p] - jets[5, p], jets[4, p] + jets[4, p]
        anisotropy = np.sqrt(a * a + b * b)
        inverse = np.float32(1) / (anisotropy + FAINT)
        maps[3, p], maps[7, p], maps[8, p] = np.sqrt(anisotropy), a * inverse, b * inverse
        energy += a * a + b * b
    for p in range(count):
        laplacian = jets[3, p] + jets[5, p]
        root = np.sqrt(abs(laplacian))
        maps[1, p], maps[2, p] = np.copysign(root, laplacian), root
        energy += laplacian * laplacian
    for p in range(count):
        x, y = maps[5, p], maps[6, p]
        along = (jets[3, p] - jets[5, p]) * (x * x - y * y) + np.float32(4) * jets[4, p] * x * y
        maps[4, p] = np.copysign(np.sqrt(abs(along)), along)
    return float(energy) / count
