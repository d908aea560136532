"""A flaw detector's model: training, heat maps and its file."""

import logging
import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import NamedTuple, Self, TypeVar

import numpy as np

from gmmtex.arrays import Bools, Floats, Indices, Pixels
from gmmtex.config.schema import Config
from gmmtex.datasets.collection import Collection
from gmmtex.errors import InputError, counted, listed
from gmmtex.estimators.encoder import EncoderState
from gmmtex.estimators.flaws.encoder import FlawEncoder, quarters
from gmmtex.estimators.model_file import ModelFile, write_model_file
from gmmtex.estimators.streaming import for_each
from gmmtex.features.octaves import Octaves
from gmmtex.heads.flaws.alarms import groups_needed, outliers, threshold_for
from gmmtex.heads.flaws.head import FOLDS, FlawSettings, GoodTexture, Layers, Patch, learn_texture
from gmmtex.heads.gallery import in_turns
from gmmtex.images.pictures import Demands, Picture, pixel_format_of
from gmmtex.images.preparation import Guess
from gmmtex.images.tiles import Tile
from gmmtex.planes import enlarged
from gmmtex.runtime.cache import Cache
from gmmtex.runtime.parallel import run_tasks, single_threaded
from gmmtex.runtime.progress import tracked
from gmmtex.runtime.workspace import Workspace

logger = logging.getLogger(__name__)

TASK = "flaws"
LEARNED_PIXELS = 12 * 10**6
"""The mixtures are learned from about this many pixels. Further images only set the threshold."""
LEARNED_PICTURES = 200
STRIDE = 2

Result = TypeVar("Result")


@dataclass(frozen=True)
class Training:
    """What the good images were like."""

    encoder: EncoderState
    side: int
    """The shorter side of a typical one."""
    n_images: int
    n_groups: int
    """Of those that set the threshold."""
    suspects: list[str]
    """The ones that look flawed themselves."""
    threshold: float
    guessed: tuple[Guess, ...] = ()
    """See `usual_guesses`."""


class Inspection(NamedTuple):
    picture: Picture
    pixels: Pixels
    """As prepared."""
    valid: Bools | None
    coarse: Floats
    """The heat at every other one of the pixels."""

    @property
    def score(self) -> float:
        return float(self.coarse.max())

    def prepared_heat(self) -> Floats:
        return enlarged(self.coarse[None], self.pixels.shape[:2], STRIDE)[0]

    def heat_map(self) -> Floats:
        """At the picture's stored size, with 0 on what was left out."""
        heat = self.prepared_heat()
        return heat if self.picture.is_as_stored else self.picture.place(heat, smooth=True)


@dataclass(frozen=True, repr=False)
class FlawModel:
    config: Config
    training: Training
    texture: GoodTexture
    cache: Cache | None = None
    """The one it was trained with, which keeps a network's output."""

    @classmethod
    def fit(cls, config: Config, good: Collection, work: Workspace) -> Self:
        n_jobs, cache = work.n_jobs, work.cache if work.cache.folder else None
        shapes = np.array([_prepared_shape(picture) for picture in good.pictures])
        pixel_format, side = pixel_format_of(good.pictures), int(np.median(shapes.min(axis=1)))
        state = EncoderState(pixel_format, {}, {}, config.features.identity)
        # With a threshold of 0, drift has no part in the peaks that set the real one.
        training = Training(state, side, len(shapes), 0, [], 0.0, usual_guesses(good.pictures))
        areas, seed = shapes.prod(axis=1), config.splits.seed
        with single_threaded():
            learned, tested = _divide(good, areas)
            patches, owners = _patches(_encoder(config, training, cache), good, learned, seed, n_jobs)
            texture, by_unit = learn_texture(patches, float(np.median(areas)), config.mixture, seed, n_jobs)
            model = cls(config, training, texture, cache)
            further = model.inspect(good.select(tested), lambda found: found.score, n_jobs)
            peaks = np.array([*by_unit.values(), *tracked(further, len(tested), "setting the threshold")])
        images = np.array([*(owners[unit] for unit in by_unit), *tested])
        is_good = ~outliers(peaks, texture.growth) | (np.arange(len(peaks)) < len(by_unit))
        suspects = {*(owners[unit] for unit in owners.keys() - by_unit.keys()), *images[~is_good]}
        n_groups = len(set(good.groups[images[is_good]]))
        training = replace(
            training,
            n_groups=n_groups,
            suspects=sorted(good.pictures[i].name for i in suspects),
            threshold=threshold_for(model.false_alarm_rate, peaks[is_good], n_groups),
        )
        model = replace(model, training=training)
        for caveat in model.caveats:
            logger.warning("%s", caveat)
        return model

    @property
    def threshold(self) -> float:
        return self.training.threshold

    @property
    def false_alarm_rate(self) -> float:
        return (self.config.flaws or FlawSettings()).false_alarm_rate

    @property
    def is_rate_promised(self) -> bool:
        return self.training.n_groups >= groups_needed(self.false_alarm_rate)

    @property
    def caveats(self) -> list[str]:
        """What the user should know of the training images."""
        training, needed, notes = self.training, groups_needed(self.false_alarm_rate), []
        if suspects := training.suspects:
            count = counted(len(suspects), "training image")
            notes.append(f"Left out as flawed, in whole or part: {count} ({listed(suspects)}). Have a look.")
        if not self.is_rate_promised:
            notes.append(
                f"Too few good images to promise {100 * self.false_alarm_rate:g}% false alarms: that takes "
                f"{needed:,} separate specimens, not {training.n_groups:,}. The threshold is an estimate."
            )
            if training.n_images - len(suspects) >= needed:
                notes[-1] += " If the images that were grouped show separate parts, pass --groups none."
        return notes

    @cached_property
    def encoder(self) -> FlawEncoder:
        return _encoder(self.config, self.training, self.cache)

    def demands(self, *, skip_bad: bool = False) -> Demands:
        demands = self.config.demands(skip_bad=skip_bad, pixel_format=self.training.encoder.pixel_format)
        return inspecting(demands, self.training.guessed)

    def inspect(
        self, pictures: Iterable[Picture], then: Callable[[Inspection], Result], n_jobs: int | None
    ) -> Iterator[Result]:
        """`then` of each picture's inspection. It runs on the worker, so that maps need not be kept."""
        return for_each(partial(self._inspect, then), pictures, n_jobs)

    def _inspect(self, then: Callable[[Inspection], Result], picture: Picture, threads: int) -> Result:
        return then(self._inspection(picture, threads))

    def _inspection(self, picture: Picture, threads: int) -> Inspection:
        image = self.encoder.image(picture)
        shape, tiles = image.pixels.shape[:2], self.encoder.tiles(image)
        coarse = np.empty([-(-side // STRIDE) for side in shape], np.float32)

        def heat_of(tile: Tile) -> Floats:
            layers = self.encoder.describe(image, tile)
            return self.texture.heat(layers, math.prod(shape), self.threshold)[_points(tile.within)]

        heats = run_tasks(heat_of, tiles, n_jobs=threads, label="tiles" * (len(tiles) > 4), local=True)
        for tile, heat in zip(tiles, heats, strict=True):
            coarse[_points(tile.inner)] = heat
        return Inspection(picture, image.pixels, image.valid, coarse)

    def write(self, path: Path) -> None:
        write_model_file(path, TASK, self.config.for_model_file(), training=self.training, head=self.texture)

    @classmethod
    def read(cls, path: Path) -> Self:
        file = ModelFile.open(path, TASK)
        with file.reading():
            return cls(file.config(), file.state("training", Training), file.state("head", GoodTexture))

    def __repr__(self) -> str:
        return f"FlawModel({counted(self.training.n_images, 'good image')}, threshold={self.threshold:.3g})"


def usual_guesses(good: Sequence[Picture]) -> tuple[Guess, ...]:
    """The kinds of border and the like that a quarter or more of the good images have."""
    counts = Counter(guess for picture in good for guess in picture.guessed)
    return tuple(sorted(guess for guess, count in counts.items() if 4 * count >= len(good)))


def inspecting(demands: Demands, usual: Sequence[Guess]) -> Demands:
    """What looks like a border or missing data may be a chip or a glint, unless good images have it too."""
    if not demands.preparation.clean:
        return demands
    hot = ["hot-pixels"] if demands.preparation.allows("hot-pixels") else []
    return replace(demands, preparation=demands.preparation.model_copy(update={"clean": (*usual, *hot)}))


def _encoder(config: Config, training: Training, cache: Cache | None) -> FlawEncoder:
    if not isinstance(config.features, Octaves):
        raise InputError("features: flaws need `kind: octaves` or `octave-tokens`. Leave the section out.")
    training.encoder.check(config.features)
    features = config.features.for_bands(training.encoder.pixel_format.bands).for_side(training.side)
    return FlawEncoder(features, training.encoder.pixel_format, cache)


def _prepared_shape(picture: Picture) -> tuple[int, int]:
    rows, columns = picture.box
    return picture.preparation.size(rows.stop - rows.start, columns.stop - columns.start)[::-1]


def _points(box: Sequence[slice]) -> tuple[slice, ...]:
    return tuple(slice(span.start // STRIDE, -(-span.stop // STRIDE)) for span in box)


def _divide(good: Collection, areas: Indices) -> tuple[Indices, Indices]:
    """The images to learn from, one of each group in turn; and those of the groups that are not reached."""
    order = in_turns(good.groups)[:LEARNED_PICTURES]
    learned = order[np.cumsum(np.minimum(areas[order], LEARNED_PIXELS // FOLDS)) <= LEARNED_PIXELS]
    return learned, np.flatnonzero(~np.isin(good.groups, good.groups[learned]))


def _patches(
    encoder: FlawEncoder, good: Collection, images: Indices, seed: int, n_jobs: int | None
) -> tuple[list[Patch], dict[int, int]]:
    """The patches, and the image of each unit. Few images are cut in four, to have enough to hold out."""
    n_groups = len(set(good.groups[images]))
    sample = partial(_sample, encoder, LEARNED_PIXELS // min(len(images), FOLDS), seed)
    patches, owners = [], {}
    sampled = tracked(for_each(sample, good.select(images), n_jobs), len(images), "encoding")
    for image, tiles in zip(images.tolist(), sampled, strict=True):
        parts = [part for tile in tiles for part in (quarters(tile) if n_groups < FOLDS else [tile])]
        for place, layers in enumerate(part for part in parts if all(layer.valid.any() for layer in part)):
            unit = FOLDS * image + (place % FOLDS if n_groups < FOLDS else 0)
            owners[unit] = image
            group = int(good.groups[image]) if n_groups > 1 else place % FOLDS
            patches.append(Patch(layers, unit, group, math.prod(_prepared_shape(good.pictures[image]))))
    if len({patch.group for patch in patches}) < 2:
        raise InputError("The good images show too little texture to learn from. Give larger or more images.")
    return patches, owners


def _sample(
    encoder: FlawEncoder, most_pixels: int, seed: int, picture: Picture, threads: int
) -> list[Layers]:
    return list(encoder.sample(encoder.image(picture), most_pixels, seed))
