"""A classifier's model: an encoder and a head. Training and prediction are written here, once."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import islice
from typing import Any, Self, TypeVar

import numpy as np

from gmmtex.arrays import Bools, ByView, Floats, chunks, slices
from gmmtex.config.schema import Config
from gmmtex.datasets.collection import Collection
from gmmtex.errors import InputError, counted, listed
from gmmtex.estimators.classify.examples import Examples
from gmmtex.estimators.embedded import Embedded
from gmmtex.estimators.encoder import Encoder
from gmmtex.estimators.encoding import encode, fit_encoder
from gmmtex.heads.base import Answers, Head
from gmmtex.heads.gallery import MOST_HELD
from gmmtex.images.pictures import Demands, Picture, Source, Unusable, survey, with_absolute_paths
from gmmtex.runtime.parallel import run_tasks, single_threaded
from gmmtex.runtime.workspace import Workspace

BATCH = 256  # sources that are drawn from the caller at a time
BAND_DISTANCES = 2**23  # images are scored in bands of about this many distances

Named = tuple[str, Source]
Result = TypeVar("Result")


@dataclass(frozen=True)
class Estimate:
    """How many training images were labelled correctly while their own group was held out."""

    correct: int
    held_out: int
    untested: list[str] = field(default_factory=list)
    """The classes with no second image or specimen to hold out."""

    def __str__(self) -> str:
        if not self.held_out:
            return "unknown, as no class has a second image or specimen to hold out"
        share = f"{100 * self.correct / self.held_out:.1f}%"
        found = f"{share} ({self.correct:,} of {counted(self.held_out, 'held-out image')})"
        untested = f"; not tested, for want of a second image or specimen: {listed(self.untested)}"
        return found + (untested if self.untested else "")


@dataclass(frozen=True)
class Predictions:
    names: list[str]
    probabilities: Floats
    """(images, classes)"""
    unfamiliar: Bools
    skipped: list[Unusable]


@dataclass(frozen=True, repr=False)
class Model:
    config: Config
    classes: list[Any]
    """Folder names; or the labels that `TextureClassifier` was given, which may be numbers."""
    encoder: Encoder
    """It has only the views that the head kept."""
    head: Head
    gallery: Embedded | None
    """What a head that takes distances gets them to."""
    n_images: int
    estimate: Estimate
    examples: Examples | None = None
    """Every training image, for `similar`. Prediction needs none of it."""

    @classmethod
    def fit(
        cls,
        config: Config,
        encoder: Encoder,
        embedded: Embedded,
        training: Collection,
        n_jobs: int | None,
        most_held: int = MOST_HELD,
    ) -> Self:
        """Fit a copy of the config's head on encoded training images."""
        head, groups = config.classifier.__sklearn_clone__(), training.groups
        present, labels = np.unique(training.labels, return_inverse=True)
        if len(present) < 2:
            raise InputError(f"All training images are of {training.classes[present[0]]}. Give two classes.")
        plan = head.plan(labels, groups, embedded.n_mixtures(encoder.views[0]), most_held)
        gallery = None if config.head_gets_vectors else embedded.take(plan.gallery)
        X = embedded.take(plan.rows).for_head(encoder.views, gallery, n_jobs)
        fitted = head.fit(X, training.labels, groups, plan, n_jobs).fitted_
        truth = labels[fitted.held]
        untested = [str(training.classes[label]) for label in np.delete(present, truth)]
        estimate = Estimate(int(np.sum(fitted.held_predictions == truth)), len(truth), untested)
        return cls(
            config, training.classes, encoder.only(fitted.view_weights), head, gallery, len(labels), estimate
        )

    def answers(self, embedded: Embedded, n_jobs: int | None) -> Answers:
        """For encoded images, every class's probability and the flag."""
        views, n = self.encoder.views, len(embedded.images)
        per_image = (len(self.gallery.images) if self.gallery else min(self.n_images, 1000)) * sum(
            embedded.n_mixtures(view) ** 2 for view in views
        )
        found = Answers(np.zeros((n, len(self.classes))), np.zeros(n, bool))
        for band in slices(n, BAND_DISTANCES // per_image + 1):
            X = embedded.take(band).for_head(views, self.gallery, n_jobs, self.head.nearest_only)
            found.probabilities[band, self.head.classes_], found.unfamiliar[band] = self.head.answers(X)
        return found

    def demands(self, *, skip_bad: bool = False) -> Demands:
        return self.config.demands(skip_bad=skip_bad, pixel_format=self.encoder.state.pixel_format)

    def predict(self, named: Iterable[Named], demands: Demands, n_jobs: int | None) -> Iterator[Predictions]:
        """Predictions as the images come, in memory that does not grow with their number."""
        return in_chunks(partial(replace(self, examples=None)._predict, demands), named, n_jobs)

    def _predict(self, demands: Demands, named: list[Named], n_jobs: int | None) -> Predictions:
        pictures, _, skipped = survey(named, demands, n_jobs=1)
        if not pictures:
            return Predictions([], np.empty((0, len(self.classes))), np.empty(0, bool), skipped)
        return Predictions(
            [picture.name for picture in pictures], *self.answers(self.encode(pictures), n_jobs), skipped
        )

    def encode(self, pictures: list[Picture]) -> Embedded:
        return Embedded.of(self.encoder.measure, self.encoder.encode(pictures))

    def distances(
        self, rows: Embedded, columns: Embedded, n_jobs: int | None, over: Callable[..., Floats] = np.mean
    ) -> Floats:
        """Between whole images: from each mixture to its nearest in the other image, averaged by `over`.

        Views count as they do in the head, each in the main view's units.
        """
        weights = self.head.view_weights_
        found = np.stack(
            [over(rows.distances(view, columns, n_jobs).min(axis=3), axis=1) for view in weights]
        )
        if len(found) == 1:
            return found[0]
        units = np.abs(found).mean(axis=2, keepdims=True) + 1e-30
        return np.average(found / units * units[0], axis=0, weights=list(weights.values()))

    @property
    def embedded(self) -> ByView:
        """The training images' embedded mixtures, in each view that the head kept."""
        return self.examples.embedded if self.examples else {view: {} for view in self.encoder.views}

    def __repr__(self) -> str:
        sizes = f"{counted(len(self.classes), 'class', 'classes')}, {counted(self.n_images, 'image')}"
        return f"Model({sizes}, views: {', '.join(self.encoder.views)})"


def train(config: Config, training: Collection, work: Workspace) -> Model:
    """The model of all these images, with its examples."""
    with single_threaded():
        encoder = fit_encoder(config, training.pictures, work)
        embedded = encode(config, encoder, training.pictures, work)
        model = Model.fit(config, encoder, Embedded.of(encoder.measure, embedded), training, work.n_jobs)
        kept = {view: embedded[view] for view in model.encoder.views}
        gallery = model.gallery and Embedded.of(encoder.measure, {v: model.gallery.arrays(v) for v in kept})
        return replace(model, gallery=gallery, examples=Examples.of(training, kept, work.n_jobs))


def in_chunks(
    function: Callable[[list[Named], int | None], Result], named: Iterable[Named], n_jobs: int | None
) -> Iterator[Result]:
    """`function` of each chunk of sources and its number of threads. Only results come back from a worker."""
    sources = with_absolute_paths(named)
    batches = iter(lambda: list(islice(sources, BATCH)), [])
    tasks = (
        (list(chunk), n_jobs if len(batch) == 1 else 1) for batch in batches for chunk in chunks(batch, 16)
    )
    return run_tasks(partial(_unpacked, function), tasks, n_jobs=n_jobs)


def _unpacked(function: Callable[..., Result], arguments: tuple[Any, ...]) -> Result:
    return function(*arguments)
