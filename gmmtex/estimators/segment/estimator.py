"""The texture segmenter, for scikit-learn."""

from collections.abc import Iterator
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import DTypeLike, NDArray
from sklearn.utils.validation import check_is_fitted

from gmmtex.arrays import Floats, Indices
from gmmtex.datasets.label_images import read_label_images
from gmmtex.datasets.labelled import Labelled
from gmmtex.errors import InputError, counted
from gmmtex.estimators.base import Images, MapEstimator, named_images
from gmmtex.estimators.segment.model import TASK, SegmentationModel, Segmented
from gmmtex.estimators.streaming import for_each, pictures_of
from gmmtex.images.pictures import Demands, survey
from gmmtex.runtime.workspace import Workspace


class TextureSegmenter(MapEstimator):
    """Gives each pixel of an image the class of its texture.

    Parameters
    ----------
    config : str, path or dict, optional
        "pretrained", a config file, or a config's sections. None is the default recipe.
    random_state : int or RandomState, default=0
        Seeds the anchors and the head. None means 0.
    n_jobs : int, default=-1
        Threads; -1 is one for each core. It changes no result.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The values in predicted label images. Colours are numbered from 1, and `model_.classes` has them.
    model_ : SegmentationModel

    Examples
    --------
    >>> from gmmtex.datasets.mosaics import mosaic
    >>> image, truth, strokes = mosaic()
    >>> TextureSegmenter().fit([image], [strokes]).score([image], [truth]) > 0.9
    True
    """

    task, Model = TASK, SegmentationModel
    model_: SegmentationModel

    def fit(self, X: Images, y: Images) -> Self:
        """Train on images `X` and label images `y`, in which 0 is unlabelled: strokes or whole masks."""
        config = self.to_config()
        data = _labelled(X, y, config.demands(), self.n_jobs)
        self.model_ = SegmentationModel.fit(config, data, Workspace(self.n_jobs))
        return self

    def predict(self, X: Images) -> list[Indices]:
        """A label image for each image, at its size. Pixels that are left out, as a scale bar is, get 0."""
        return [self.model_.label_image(found.labels) for found in self._segmented(X)]

    def predict_proba(self, X: Images) -> list[Floats]:
        """For each image (height, width, classes), in the order of `classes_`."""
        planes = (found.probabilities for found in self._segmented(X, np.float32))
        return [np.moveaxis(own, 0, -1) for own in planes if own is not None]

    def area_fractions(self, X: Images) -> Floats:
        """Each class's share of each image, (images, classes)."""
        return np.array([found.fractions for found in self._segmented(X)])

    def score(self, X: Images, y: Images) -> float:
        """The share of the labelled pixels that get their label."""
        check_is_fitted(self)
        data = _labelled(X, y, self.model_.demands(), self.n_jobs)
        known = {name: label for label, name in enumerate(self.model_.classes.names, 1)}
        expected = np.array([0, *(known.get(name, 255) for name in data.classes.names)], np.uint8)
        segmented, right, total = for_each(self.model_.segment, data.pictures, self.n_jobs), 0, 0
        for runs, found in zip(data.labels, segmented, strict=True):
            truth = expected[runs.image()] * (found.labels > 0)
            right += int(np.count_nonzero(truth[truth == found.labels]))
            total += int(np.count_nonzero(truth))
        return right / max(total, 1)

    @property
    def classes_(self) -> NDArray[Any]:
        return np.array(self.model_.classes.values)

    def _segmented(self, X: Images, probabilities: DTypeLike | None = None) -> Iterator[Segmented]:
        check_is_fitted(self)
        pictures = pictures_of(named_images(X), self.model_.demands())
        return for_each(partial(self.model_.segment, probabilities=probabilities), pictures, self.n_jobs)


def _labelled(X: Images, y: Images, demands: Demands, n_jobs: int | None) -> Labelled:
    images, labels = named_images(X), named_images(y, "y")
    if len(images) != len(labels):
        raise InputError(
            f"X has {counted(len(images), 'image')}, but y has {len(labels)}. Give one for each."
        )
    stacks = [read_label_images(*own, strokes=True) for own in labels]
    pictures, origins, _ = survey(images, demands, n_jobs=n_jobs)
    data = Labelled.of(pictures, [stacks[origin] for origin in origins])
    return data.take(sorted(range(len(pictures)), key=lambda i: pictures[i].digest))
