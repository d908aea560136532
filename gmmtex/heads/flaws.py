"""The flaw detector's head: a mixture of good texture for each feature map, and a threshold."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
from pydantic import Field, field_validator

from gmmtex.arrays import Bools, Floats, Indices
from gmmtex.heads.alarms import outliers, peak_growth
from gmmtex.heads.surprise import Baseline, Components
from gmmtex.mixtures.base import MixtureFit
from gmmtex.planes import enlarged
from gmmtex.runtime.parallel import run_tasks
from gmmtex.settings import Settings

FOLDS = 4
SAMPLE = 12_000
"""About how many points each mixture is fitted to."""
ANCHOR_SAMPLE = 3000
POINTS_PER_NUMBER = 40
"""A component needs this many points for each number in a descriptor."""
BASELINE_SAMPLE = 100_000


class FlawSettings(Settings):
    """The `flaws` section of a config."""

    false_alarm_rate: float = Field(default=0.05, ge=1e-6, le=0.5)

    @field_validator("false_alarm_rate", mode="before")
    @classmethod
    def _read_percent(cls, given: object) -> object:
        return float(given[:-1]) / 100 if isinstance(given, str) and given.endswith("%") else given


class Layer(NamedTuple):
    """One feature map of a part of an image."""

    planes: Floats
    """(n, rows, columns)"""
    stride: int
    weight: float
    """Its share of the heat."""
    rings: Indices
    valid: Bools


Layers = list[Layer]
"""The finest comes first."""


class Patch(NamedTuple):
    """A part of a good image."""

    layers: Layers
    unit: int
    """The patches of one unit give one peak."""
    group: int
    """The patches of one group are held out together."""
    area: int
    """Of the whole image, in pixels."""


@dataclass(frozen=True)
class GoodTexture:
    mixtures: list[Components]
    baselines: list[Baseline]
    area: float = 1.0
    """Of a typical training image, in pixels."""
    growth: float = 0.0
    """See `peak_growth`."""

    def heat(self, layers: Layers) -> Floats:
        """At the points of the finest layer. It is about 0 on good texture, and 0 where nothing is valid."""
        return _heat(layers, _surprises(self.mixtures, layers), self.baselines)

    def allowance(self, area: float) -> float:
        """How much higher a good image of this area peaks than a training image, by chance alone."""
        return self.growth * max(math.log(area / self.area), 0)


class HeldOut(NamedTuple):
    texture: GoodTexture
    peaks: dict[int, float]
    """Of each unit, as a model without its group sees it."""


def learn_texture(
    patches: Sequence[Patch], area: float, fit: MixtureFit, seed: int, n_jobs: int | None
) -> HeldOut:
    """Learn from all but the units that stand out as flawed. Those get no peak."""
    learn = partial(_cross_fit, area=area, fit=fit, seed=seed, n_jobs=n_jobs)
    first = learn(patches)
    is_outlier = outliers(np.array(list(first.peaks.values())), first.texture.growth)
    flawed = np.array(list(first.peaks))[is_outlier]
    kept = [patch for patch in patches if patch.unit not in flawed]
    return learn(kept) if len(flawed) and len({patch.group for patch in kept}) > 1 else first


def _cross_fit(
    patches: Sequence[Patch], area: float, fit: MixtureFit, seed: int, n_jobs: int | None
) -> HeldOut:
    def each(function: Callable[[int], object], count: int) -> list:  # type: ignore[type-arg]
        return list(run_tasks(function, range(count), n_jobs=n_jobs, local=True))

    folds = np.unique([patch.group for patch in patches], return_inverse=True)[1] % FOLDS
    # A row for each fold, of what the other folds teach; then one of what all do.
    teachers = folds != np.arange(folds.max() + 2)[:, None]
    stacks = list(zip(*(patch.layers for patch in patches), strict=True))
    mixtures = list(zip(*each(lambda i: _mixtures(stacks[i], teachers, fit, seed), len(stacks)), strict=True))
    surprises = each(lambda i: _surprises(mixtures[folds[i]], patches[i].layers), len(patches))
    by_layer = list(zip(*surprises, strict=True))
    baselines = list(
        zip(*each(lambda i: _baselines(stacks[i], by_layer[i], teachers), len(stacks)), strict=True)
    )
    heats = each(lambda i: _heat(patches[i].layers, surprises[i], baselines[folds[i]]), len(patches))
    texture = GoodTexture(list(mixtures[-1]), list(baselines[-1]), area, peak_growth(heats))
    peaks = {}
    for unit in dict.fromkeys(patch.unit for patch in patches):
        own = [i for i, patch in enumerate(patches) if patch.unit == unit]
        seen = sum(np.count_nonzero(stacks[0][i].valid) for i in own) * stacks[0][0].stride ** 2
        whole = patches[own[0]].area
        unseen = texture.growth * math.log(max(whole / seen, 1))
        peaks[unit] = max(float(heats[i].max()) for i in own) + unseen - texture.allowance(whole)
    return HeldOut(texture, peaks)


def _mixtures(layers: Sequence[Layer], teachers: Bools, fit: MixtureFit, seed: int) -> list[Components]:
    """A mixture for each row of `teachers`, from a sample of those layers' points."""
    rng, samples = np.random.default_rng(seed), []
    for layer in layers:
        places = np.flatnonzero(layer.valid)
        chosen = rng.choice(places, min(len(places), SAMPLE // len(layers) + 1), replace=False)
        samples.append(layer.planes.reshape(len(layer.planes), -1)[:, chosen].T)
    sets = [np.concatenate([samples[i] for i in np.flatnonzero(row)]) for row in teachers]
    affordable = max(1, len(sets[-1]) // (POINTS_PER_NUMBER * sets[-1].shape[1]))
    fit = fit.model_copy(update={"components": min(getattr(fit, "components", 1), affordable)})
    learned = fit.learn(sets[-1][:: len(sets[-1]) // ANCHOR_SAMPLE + 1], seed)
    mixtures, _ = fit.fit(sets, [seed] * len(sets), learned)
    return [Components.of(mixtures[row]) for row in range(len(sets))]


def _baselines(layers: Sequence[Layer], surprises: Sequence[Floats], teachers: Bools) -> list[Baseline]:
    step = sum(layer.valid.size for layer in layers) // BASELINE_SAMPLE | 1
    values = [surprise[layer.valid][::step] for layer, surprise in zip(layers, surprises, strict=True)]
    rings = [layer.rings[layer.valid][::step] for layer in layers]
    chosen = map(np.flatnonzero, teachers)
    return [Baseline.of([values[i] for i in own], [rings[i] for i in own]) for own in chosen]


def _surprises(mixtures: Sequence[Components], layers: Layers) -> list[Floats]:
    return [
        mixture.surprise(layer.planes, layer.stride) for mixture, layer in zip(mixtures, layers, strict=True)
    ]


def _heat(layers: Layers, surprises: Sequence[Floats], baselines: Sequence[Baseline]) -> Floats:
    finest, total = layers[0], np.zeros(layers[0].valid.shape, np.float32)
    for layer, surprise, baseline in zip(layers, surprises, baselines, strict=True):
        heat = layer.weight * np.maximum(baseline.heat(surprise, layer.rings), 0)
        total += enlarged(heat[None], total.shape, layer.stride // finest.stride)[0]
    return total * finest.valid


def cut(layers: Layers, box: tuple[slice, slice]) -> Layers:
    """The points in a box of pixels, which starts at a multiple of every stride."""

    def part(layer: Layer) -> Layer:
        points = tuple(slice(span.start // layer.stride, -(-span.stop // layer.stride)) for span in box)
        planes = np.ascontiguousarray(layer.planes[:, *points])
        return layer._replace(planes=planes, rings=layer.rings[points], valid=layer.valid[points])

    return [part(layer) for layer in layers]
