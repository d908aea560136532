"""Descriptors of the image's local shape that rotation, mirroring, brightness and contrast leave alone."""

from typing import NamedTuple

import numpy as np

from gmmtex.arrays import Floats
from gmmtex.runtime.compiled import kernel

FAINT = np.float32(1e-3)
"""Derivatives below this share of the image's contrast are rounding noise, and have no direction."""
SIZES = 5


class Shape(NamedTuple):
    """One scale's derivatives, split into what a rotation leaves and what it turns."""

    maps: Floats
    """(9, columns, rows). First the `SIZES`: signed roots of |∇I|, ΔI, |ΔI|, the Hessian's anisotropy, and
    its part along ∇I. Then unit vectors along ∇I, and at twice the angle of the Hessian's main axis."""
    energy: float
    """The mean of the squared derivatives."""


def shape_of(jets: Floats) -> Shape:
    """From the jets of an image with a standard deviation of 1."""
    maps, energy = _split(jets.reshape(len(jets), -1))
    return Shape(maps.reshape(-1, *jets.shape[1:]), energy + float(FAINT) ** 2)


def invariants(shapes: list[Shape], *, normalise: bool) -> Floats:
    """Descriptors (rows, columns, 5 · scales): each scale's sizes.

    `normalise` divides the derivatives by the geometric mean of their own scale's amplitude and that of
    all the scales, which takes out the zoom's contrast and half of its blur.
    """
    overall = sum(shape.energy for shape in shapes) / len(shapes)
    sizes = np.empty((len(shapes), SIZES, *shapes[0].maps.shape[1:]), np.float32)
    for (maps, energy), out in zip(shapes, sizes, strict=True):
        np.multiply(maps[:SIZES], np.float32((overall * energy) ** -0.125 if normalise else 1), out=out)
    return sizes.reshape(-1, *sizes.shape[2:]).T


def orientations(maps: Floats, energies: list[float]) -> Floats:
    """The directions times their strength (zooms, 4, …), from each zoom's shape. They turn with the image."""
    gains = np.array(energies, np.float32)[:, None, None, None] ** -0.25
    return maps[:, SIZES:] * maps.take([0, 0, 3, 3], axis=1) * gains


@kernel(fastmath={"contract", "reassoc"})
def _split(jets: Floats) -> tuple[Floats, float]:
    count = jets.shape[1]
    maps, energy = np.empty((SIZES + 4, count), np.float32), np.float32(0)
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
    return maps, float(energy) / count
