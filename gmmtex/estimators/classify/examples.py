"""The training images as a model remembers them, to show the ones that are like a new image."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from gmmtex.arrays import ByView, Indices, chunks
from gmmtex.datasets.collection import Collection
from gmmtex.images.pictures import Picture
from gmmtex.runtime.parallel import run_tasks


@dataclass(frozen=True)
class Examples:
    names: NDArray[Any]
    labels: Indices
    thumbnails: NDArray[Any]
    """JPEG files, end to end."""
    offsets: Indices
    embedded: ByView

    @classmethod
    def of(cls, training: Collection, embedded: ByView, n_jobs: int | None) -> Self:
        made = run_tasks(_thumbnails, chunks(training.pictures, 32), n_jobs=n_jobs, label="thumbnails")
        files = [file for chunk in made for file in chunk]
        names, offsets = np.array([p.name for p in training.pictures]), np.cumsum([0, *map(len, files)])
        return cls(names, training.labels, np.frombuffer(b"".join(files), np.uint8), offsets, embedded)

    def thumbnail(self, image: int) -> bytes:
        return self.thumbnails[self.offsets[image] : self.offsets[image + 1]].tobytes()


def _thumbnails(pictures: Sequence[Picture]) -> list[bytes]:
    return [picture.thumbnail() for picture in pictures]
