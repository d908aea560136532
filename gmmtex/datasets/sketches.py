"""Whether two pictures show the same piece of a surface, by phase correlation of their fine detail."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from gmmtex.arrays import Floats, Pixels, slices

SIDE = 64
BLOCKS = 8
EDGE = 2
BAND = 24
"""The highest frequency in the speckle. Those above it do not survive a slight zoom or turn."""
LEAST_SPECKLE = 0.11
"""The correlation of two speckles below which a pair is not worth a closer look."""
LEAST_PEAK = 9.0
"""In standard deviations of the phase correlation. Unrelated pictures peak near 4."""
LEAST_LIKENESS = 0.75
"""The plain correlation that stands in for a peak, for pictures too small and smooth to have one."""
LEAST_AGREEMENT = 0.15
"""The median correlation of the blocks. A shared scale bar or frame leaves most blocks unrelated."""
REGULAR_FIT = 0.82
"""A weave fits any other of its kind at many shifts: another shift reaches this share of the best."""
COPY_MISFIT = 0.35
"""It fits its own copy far better at one: the misfit there is below this share of the next smallest."""

Spectrum = NDArray[np.complex64]

_TAPER = np.sqrt(np.hanning(SIDE + 2)[1:-1]).astype(np.float32)
_WINDOW = np.outer(_TAPER, _TAPER)
_SIGNED = np.fft.fftfreq(SIDE, 1 / SIDE)
_HIGHEST = np.maximum.outer(abs(_SIGNED), abs(_SIGNED))
_FREQUENCIES = np.arange(-BAND, BAND + 1)


class Sketch(NamedTuple):
    detail: NDArray[np.int8]
    """(SIDE, SIDE), without lighting or local contrast."""
    speckle: NDArray[np.int8]
    """The spectrum's magnitude over its smooth envelope, centred on frequency 0. No shift changes it."""
    side: int
    """The picture's shorter side, up to SIDE. A small picture has no finer detail to compare."""


def sketch_of(pixels: Pixels) -> Sketch:
    side = min(*pixels.shape[:2], SIDE)
    interpolation = cv2.INTER_CUBIC if side < SIDE else cv2.INTER_AREA
    grey = cv2.resize(_grey(pixels), (SIDE, SIDE), interpolation=interpolation)
    grey = grey / (np.abs(grey).max() or np.float32(1))
    detail = grey - cv2.GaussianBlur(grey, (0, 0), 1.3 * SIDE / side)
    contrast = np.sqrt(cv2.GaussianBlur(detail * detail, (0, 0), 2 * SIDE / side))
    detail /= contrast + 1e-4  # a flat area stays flat, whatever its round-off
    magnitude = np.abs(_spectrum(detail).take(_FREQUENCIES, 0).take(_FREQUENCIES, 1)) + 1e-3
    envelope = cv2.blur(magnitude, (7, 7))
    speckle = np.minimum(magnitude / envelope - 1, 1.5)  # a weave's spikes would drown the rest
    speckle *= np.minimum(envelope / envelope.mean(), 1)  # compression rewrites the faint frequencies
    speckle *= _HIGHEST.take(_FREQUENCIES, 0).take(_FREQUENCIES, 1) <= side // 2
    return Sketch(np.rint(20 * detail).astype(np.int8), np.rint(80 * speckle).astype(np.int8), side)


def _grey(pixels: Pixels) -> Floats:
    """As floats, so that faint detail survives shrinking. A large image first shrinks in its own type."""
    bands = np.atleast_3d(pixels)
    if (factor := min(bands.shape[:2]) // (3 * SIDE)) > 1 and bands.shape[2] <= 4:
        bands = np.atleast_3d(
            cv2.resize(bands, None, fx=1 / factor, fy=1 / factor, interpolation=cv2.INTER_AREA)
        )
    grey = bands[..., 0].astype(np.float32)
    for band in range(1, bands.shape[2]):
        grey += bands[..., band]
    return grey


def _without_plaid(first: Floats, second: Floats) -> tuple[Floats, Floats]:
    """Less the strongest products of a row and a column that they share: stripes, checks and frames."""
    for _ in range(2):
        both = first + second
        row = both[np.einsum("ij,ij->i", both, both).argmax()]
        for _ in range(2):  # power iteration
            row = both @ row @ both
            row /= np.sqrt(row @ row) + 1e-30
        first, second = first - np.outer(first @ row, row), second - np.outer(second @ row, row)
    return first, second


def _spectrum(detail: Pixels) -> Spectrum:
    return cv2.dft(detail * _WINDOW, flags=cv2.DFT_COMPLEX_OUTPUT).view(np.complex64)[..., 0]


def _poses(square: Pixels) -> list[Pixels]:
    """The quarter turns and mirrorings of the last two axes, up to a half turn, which no speckle shows."""
    swapped = square.swapaxes(-1, -2)
    return [square, square[..., ::-1], swapped, swapped[..., ::-1]]


def keys_of(sketches: Sequence[Sketch]) -> Floats:
    """Unit vectors that are close for two shots of one surface, however turned, mirrored or shifted."""
    rows, columns = np.triu_indices(BAND + 1)
    keys = np.empty((len(sketches), len(rows)), np.float32)
    for band in slices(len(sketches), 256):
        speckles = np.array([sketch.speckle for sketch in sketches[band]], np.int16)
        keys[band] = sum(pose[:, BAND + rows, BAND + columns] for pose in _poses(speckles))
    keys -= keys.sum(axis=0) / (len(keys) + 20)  # the mean of a few is mostly their own
    return keys / (np.linalg.norm(keys, axis=1, keepdims=True) + 1e-3)


def shared_detail(sketches: Sequence[Sketch]) -> Floats:
    """A unit vector of what the camera or its software adds to every picture, such as dust or a frame."""
    total = np.zeros((SIDE, SIDE), np.float32)
    for sketch in sketches:
        total += sketch.detail
    return total / (np.linalg.norm(total) + 1e-3)


def are_shots_of_one(first: Sketch, second: Sketch, shared: Floats) -> bool:
    """Whether one picture, in some pose, fits the other at a single shift and over most of its area."""
    speckle = first.speckle.astype(np.float32).ravel()
    poses = np.array(_poses(second.speckle), np.float32).reshape(4, -1)
    likeness = poses @ speckle / (np.sqrt((speckle @ speckle) * (poses[0] @ poses[0])) + 1e-3)
    if likeness[pose := int(likeness.argmax())] < LEAST_SPECKLE:
        return False
    reference, side = _spectrum(first.detail), min(first.side, second.side)
    for step in 1, -1:
        turned, turned_shared = (_poses(square)[pose][::step, ::step] for square in (second.detail, shared))
        shift = _peak_shift(reference, spectrum := _spectrum(turned), side)
        if shift or _cosine(reference, spectrum) > LEAST_LIKENESS:
            own = _overlap(_own(first.detail, shared), _own(turned, turned_shared), shift or (0, 0))
            if _agreement(*_without_plaid(*map(_softened, own))) > LEAST_AGREEMENT:
                whole = _overlap(first.detail.astype(np.float32), turned.astype(np.float32), shift or (0, 0))
                if not _is_regular(*whole) or (shift and _is_copy(*whole)):
                    return True
    return False


def _softened(detail: Pixels) -> Pixels:
    """So that two shots still agree where a slight zoom or turn has moved one by a pixel."""
    return cv2.GaussianBlur(detail, (5, 5), 0.85)


def _is_regular(first: Floats, second: Floats) -> bool:
    here, elsewhere = _fits(_softened(first), _softened(second))
    return elsewhere > REGULAR_FIT * here


def _is_copy(first: Floats, second: Floats) -> bool:
    here, elsewhere = _fits(first, second)
    return 1 - here + 1e-3 < COPY_MISFIT * (1 - elsewhere)


def _cosine(first: Spectrum, second: Spectrum) -> float:
    return float(
        np.vdot(first, second).real / (np.sqrt(np.vdot(first, first) * np.vdot(second, second)).real + 1)
    )


def _peak_shift(first: Spectrum, second: Spectrum, side: int) -> tuple[int, int] | None:
    """The rows and columns by which to move the second picture onto the first, if a shift stands out."""
    cross = first * second.conj()
    cross *= (side // 2 >= _HIGHEST) / (np.abs(cross) + 1e-3)
    surface = cv2.idft(cross.view(np.float32).reshape(SIDE, SIDE, 2), flags=cv2.DFT_REAL_OUTPUT)
    row, column = divmod(int(surface.argmax()), SIDE)
    return (int(_SIGNED[row]), int(_SIGNED[column])) if surface[row, column] > LEAST_PEAK * side else None


def _overlap(first: Floats, second: Floats, shift: tuple[int, int]) -> tuple[Floats, Floats]:
    def inside(sign: int) -> tuple[slice, ...]:
        return tuple(slice(max(sign * step, 0) + EDGE, SIDE + min(sign * step, 0) - EDGE) for step in shift)

    return first[inside(1)], second[inside(-1)]


def _fits(first: Floats, second: Floats) -> tuple[float, float]:
    """The correlation of two aligned pictures as they lie, and the best at a clearly different shift."""
    rows, columns = (length // 4 for length in first.shape)
    fits = cv2.matchTemplate(first, second[rows:-rows, columns:-columns], cv2.TM_CCORR_NORMED)
    near = fits[rows - 4 : rows + 5, columns - 4 : columns + 5]
    here = float(near.max())
    near[:] = 0
    return here, float(fits.max())


def _own(detail: Pixels, shared: Floats) -> Floats:
    """What is a picture's own. If it is nearly all shared, most of the set are its copies."""
    own = detail.astype(np.float32)
    share = float(np.vdot(own, shared))
    return own if share > 0.95 * np.linalg.norm(own) else (own - share * shared) * (own != 0)


def _agreement(first: Floats, second: Floats) -> float:
    """The median correlation over the blocks where either has detail."""
    blocks = (BLOCKS, BLOCKS)
    both, one, other = (
        cv2.resize(product, blocks, interpolation=cv2.INTER_AREA)
        for product in (first * second, first * first, second * second)
    )
    correlations = np.sort((both / (np.sqrt(one * other) + 1e-3))[one + other > 4])
    return float(correlations[len(correlations) // 2]) if len(correlations) > BLOCKS else 0.0
