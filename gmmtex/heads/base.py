"""What the pipeline asks of a classifier."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from gmmtex.arrays import Arrays, Floats, Indices
from gmmtex.settings import Settings


def regions_of(images: Indices, n_regions: int) -> Indices:
    """The indices of these images' regions."""
    return (images[:, None] * n_regions + np.arange(n_regions)).ravel()


@dataclass(frozen=True)
class Training:
    """The training images as a classifier sees them. Region r of image i has the index i·R + r."""

    labels: Indices
    """Each image's class. Every class from 0 up occurs."""
    groups: Indices
    """Each image's group. Images of one group (copies, crops of one specimen) are held out together."""
    n_regions: int
    n_views: int
    distances: Callable[[int, Indices, Indices], Floats]
    """One view's distances from some regions to others, (rows, columns). Ask for large ones in bands."""

    @property
    def n_classes(self) -> int:
        return int(self.labels.max()) + 1


@dataclass(frozen=True)
class Verdicts:
    """What a classifier says of some images."""

    scores: Floats
    """(images, classes). The highest wins."""
    strangeness: Floats
    """(images,). Larger for an image that is less like every training class."""


@dataclass(frozen=True)
class HeldOut:
    """Verdicts on training images, each reached without the image's own group."""

    images: Indices
    verdicts: Verdicts


class Classifier(Settings):
    """Labels an image by the distances from its regions to training regions."""

    @property
    def nearest_only(self) -> int | None:
        """k, if only the k smallest distances of each region matter; the others may then be infinite."""
        return None

    @abstractmethod
    def fit(self, training: Training) -> Arrays:
        """The fitted state. Its `views` and `gallery` list the views and regions that `judge` needs."""

    @abstractmethod
    def judge(self, state: Arrays, distances: Floats) -> Verdicts:
        """Verdicts from distances of the shape (state's views, images, R, state's gallery)."""

    @abstractmethod
    def hold_out(self, state: Arrays, training: Training) -> HeldOut:
        """Verdicts on training images whose class has another group; a sample of them if there are many."""

    def remoteness(self, state: Arrays, distances: Floats) -> Floats:
        """The distances that `judge` takes, with their views merged into the one that ranks neighbours."""
        return distances[0]
