"""Copies of one picture, also those saved again at another quality or size."""

from collections.abc import Iterator, Sequence

import cv2
import numpy as np

from gmmtex.arrays import Floats, Indices, Pixels, slices

SIDE = 32
LEAST_CORRELATION = 0.99


def signature_of(pixels: Pixels) -> Floats:
    """A unit vector of the picture's coarse detail, without the lighting that a fixed camera repeats."""
    if pixels.size > 10**6:  # spares a copy of the whole image as floats
        pixels = cv2.resize(pixels, (8 * SIDE, 8 * SIDE), interpolation=cv2.INTER_AREA)
    small = cv2.resize(pixels.astype(np.float32), (SIDE, SIDE), interpolation=cv2.INTER_AREA)
    detail = cv2.Laplacian(np.atleast_3d(small).mean(axis=2), cv2.CV_32F)[1:-1, 1:-1].ravel()
    detail -= detail.mean()
    return detail / (np.linalg.norm(detail) + 1e-3)


def exact_copies(digests: Sequence[str]) -> Iterator[tuple[int, int]]:
    """Pairs of pictures with the same pixels."""
    first: dict[str, int] = {}
    return ((first[d], i) for i, d in enumerate(digests) if first.setdefault(d, i) != i)


def near_copies(signatures: Floats, members: Indices) -> Iterator[tuple[int, int]]:
    """For each of `members` that looks like an earlier one, the pair of the two."""
    signatures = signatures[members]
    for band in slices(len(members), 1024):
        alike = np.tril(signatures[band] @ signatures[: band.stop].T > LEAST_CORRELATION, band.start - 1)
        for row in np.flatnonzero(alike.any(axis=1)):
            yield int(members[alike[row].argmax()]), int(members[band.start + row])
