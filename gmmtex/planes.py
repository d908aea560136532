"""Stacks of float32 maps, (n, rows, columns), at strides that double. Point p of a halving is point 2p."""

from collections.abc import Callable

import cv2
import numpy as np

from gmmtex.arrays import Floats, Indices

FAINTEST = -30.0
"""Logits are raised to this, since denormal numbers slow all that follows."""


def halved(planes: Floats, times: int = 1) -> Floats:
    """Every other point, after a binomial blur of five taps."""
    for _ in range(times):
        planes = _each(cv2.pyrDown, planes, tuple(-(-side // 2) for side in planes.shape[1:]))
    return planes


def enlarged(planes: Floats, shape: tuple[int, ...], factor: float = 2) -> Floats:
    """Linear interpolation at `factor` times as many points each way, as far as `shape` reaches."""
    back = np.eye(2, 3) / factor
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP

    def enlarge(plane: Floats, out: Floats) -> None:
        cv2.warpAffine(plane, back, shape[::-1], out, flags, cv2.BORDER_REPLICATE)

    return _each(enlarge, planes, shape)


def blurred(planes: Floats, sigma: float) -> Floats:
    """Means under a Gaussian window."""
    taps = 2 * round(2.5 * sigma) + 1
    return _each(
        lambda plane, out: cv2.GaussianBlur(plane, (taps, taps), sigma, out), planes, planes.shape[1:]
    )


def averaged(planes: Floats, window: tuple[int, int]) -> Floats:
    """Means in a box of so many rows and columns."""
    return _each(lambda plane, out: cv2.blur(plane, window[::-1], out), planes, planes.shape[1:])


def projected(matrix: Floats, planes: Floats) -> Floats:
    """The matrix (m, n) times each point's n values."""
    return (matrix @ planes.reshape(len(planes), -1)).reshape(-1, *planes.shape[1:])


def softmax(logits: Floats) -> Floats:
    """Over the first axis."""
    odds = logits - logits.max(axis=0)
    np.exp(np.maximum(odds, FAINTEST, out=odds), out=odds)
    odds *= 1 / odds.sum(axis=0)
    return odds


def highest(planes: Floats) -> Indices:
    """`argmax(axis=0)` as uint8, in a tenth of NumPy's time."""
    best, found = planes[0].copy(), np.zeros(planes.shape[1:], np.uint8)
    for index, plane in enumerate(planes[1:], 1):
        np.maximum(found, (plane > best).view(np.uint8) * np.uint8(index), out=found)
        np.maximum(best, plane, out=best)
    return found


def _each(write: Callable[[Floats, Floats], object], planes: Floats, shape: tuple[int, ...]) -> Floats:
    found = np.empty((len(planes), *shape), np.float32)
    for plane, out in zip(np.asarray(planes, np.float32), found, strict=True):
        write(plane, out)
    return found
