"""The flaw detector's head: a mixture of good texture for each feature map, and a threshold."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import compress
from typing import NamedTuple, Self

import numpy as np
from pydantic import Field, field_validator

from gmmtex.arrays import Bools, Floats, Indices
from gmmtex.heads.flaws.alarms import doubtful, outliers, peak_growth
from gmmtex.heads.flaws.baseline import Baseline
from gmmtex.heads.flaws.surprise import Drift, Normality
from gmmtex.mixtures.base import MixtureFit
from gmmtex.planes import enlarged
from gmmtex.runtime.parallel import map_on_threads
from gmmtex.settings import Settings

FOLDS = 4
SAMPLE = 12_000
"""About how many points each mixture is fitted to."""
BASELINE_SAMPLE = 100_000
CALM = 0.5
"""Drift counts from this far below its median."""


class FlawSettings(Settings):
    """The `flaws` section of a config."""

    false_alarm_rate: float = Field(default=0.05, ge=1e-6, le=0.5)

    @field_validator("false_alarm_rate", mode="before")
    @classmethod
    def _read_percent(cls, given: object) -> object:
        if str(given).replace(".", "", 1).isdecimal() and 0.5 < float(str(given)) <= 50:
            raise ValueError(f"give a share, such as 0.05, or a percentage. Did you mean {given}%?")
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
    kind: type[Normality]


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
    mixtures: list[Normality]
    baselines: list[Baseline]
    area: float = 1.0
    """Of a typical training image, in pixels."""
    growth: float = 0.0
    """See `peak_growth`."""

    def heat(self, layers: Layers, area: int, threshold: float) -> Floats:
        """At the finest layer's points, in a part of an image of this area. It is 0 where nothing is valid.

        Drift spreads far round a clear flaw, so it only lifts a faint heat, and never near the threshold.
        """
        heat_of = partial(_heat, layers, _surprises(self.mixtures, layers), self.baselines)
        heat, drift = heat_of() - np.float32(self.allowance(area)) * layers[0].valid, heat_of(of_drift=True)
        squares, ceiling = np.square(np.maximum(heat, 0)), min(1, threshold / 2)
        lift = np.maximum(ceiling**2 - squares, 0) * drift / (drift + CALM)
        return np.where(lift > 0, np.sqrt(squares + lift), heat)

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
    folds = _Folds.of(patches, fit, seed, n_jobs)
    found = folds.held_out(area)
    units, peaks = np.array(list(found.peaks)), np.array(list(found.peaks.values()))
    if not (doubted := units[doubtful(peaks)].tolist()):
        return found
    # Flaws widen the baselines that they are measured against, and so hide each other.
    stricter = folds.held_out(area, doubted)
    flawed = units[outliers(np.array(list(stricter.peaks.values())), stricter.texture.growth)]
    kept = [patch for patch in patches if patch.unit not in flawed]
    if len(kept) == len(patches) or len({patch.group for patch in kept}) < 2:
        return found
    return _Folds.of(kept, fit, seed, n_jobs).held_out(area)


@dataclass(frozen=True)
class _Folds:
    """Each patch's surprise under mixtures that have not seen its group."""

    patches: Sequence[Patch]
    folds: Indices
    mixtures: list[Normality]
    """Of all the patches."""
    surprises: list[list[Floats]]
    """By patch and layer."""
    n_jobs: int | None

    @classmethod
    def of(cls, patches: Sequence[Patch], fit: MixtureFit, seed: int, n_jobs: int | None) -> Self:
        folds = np.unique([patch.group for patch in patches], return_inverse=True)[1] % FOLDS
        stacks = list(zip(*(patch.layers for patch in patches), strict=True))
        learn = partial(_mixtures, teachers=_teachers(folds), fit=fit, seed=seed)
        mixtures = list(zip(*map_on_threads(learn, stacks, n_jobs=n_jobs), strict=True))
        layers = [patch.layers for patch in patches]
        surprises = map_on_threads(_surprises, [mixtures[fold] for fold in folds], layers, n_jobs=n_jobs)
        return cls(patches, folds, list(mixtures[-1]), surprises, n_jobs)

    def held_out(self, area: float, doubted: Sequence[int] = ()) -> HeldOut:
        """The `doubted` units get a peak, but no say in what is usual."""
        units = np.array([patch.unit for patch in self.patches])
        teachers = _teachers(self.folds)
        trusted = teachers & ~np.isin(units, doubted)
        trusted = np.where(trusted.any(axis=1, keepdims=True), trusted, teachers)
        layers, spread = [patch.layers for patch in self.patches], partial(map_on_threads, n_jobs=self.n_jobs)
        stacks = zip(*layers, strict=True)
        by_layer = spread(partial(_baselines, trusted), stacks, zip(*self.surprises, strict=True))
        baselines = list(zip(*by_layer, strict=True))
        heats = spread(_heat, layers, self.surprises, [baselines[fold] for fold in self.folds])
        growth = peak_growth(list(compress(heats, trusted[-1])))
        texture, peaks = GoodTexture(self.mixtures, list(baselines[-1]), area, growth), {}
        for unit in np.unique(units).tolist():
            own = list(compress(self.patches, units == unit))
            unseen = growth * math.log(max(own[0].area / sum(area_of(patch.layers) for patch in own), 1))
            peak = max(float(heat.max()) for heat in compress(heats, units == unit))
            peaks[unit] = peak + unseen - texture.allowance(own[0].area)
        return HeldOut(texture, peaks)


def _teachers(folds: Indices) -> Bools:
    """A row for each fold, of the patches in the others; and a last row of all patches."""
    return folds != np.arange(folds.max() + 2)[:, None]


def _mixtures(layers: Sequence[Layer], teachers: Bools, fit: MixtureFit, seed: int) -> list[Normality]:
    """A mixture for each row of `teachers`, from a sample of those layers' points."""
    rng, samples = np.random.default_rng(seed), []
    for layer in layers:
        places = np.flatnonzero(layer.valid)
        chosen = rng.choice(places, min(len(places), SAMPLE // len(layers) + 1), replace=False)
        samples.append(layer.planes.reshape(len(layer.planes), -1)[:, chosen].T)
    sets = [np.concatenate([samples[i] for i in np.flatnonzero(row)]) for row in teachers]
    return list(layers[0].kind.learn(sets, fit, seed))


def _baselines(teachers: Bools, layers: Sequence[Layer], surprises: Sequence[Floats]) -> list[Baseline]:
    step = sum(layer.valid.size for layer in layers) // BASELINE_SAMPLE | 1
    values = [surprise[layer.valid][::step] for layer, surprise in zip(layers, surprises, strict=True)]
    rings = [layer.rings[layer.valid][::step] for layer in layers]
    chosen = map(np.flatnonzero, teachers)
    return [
        Baseline.of([values[i] for i in own], [rings[i] for i in own], layers[0].stride) for own in chosen
    ]


def _surprises(mixtures: Sequence[Normality], layers: Layers) -> list[Floats]:
    return [
        mixture.surprise(layer.planes, layer.stride) for mixture, layer in zip(mixtures, layers, strict=True)
    ]


def _heat(
    layers: Layers, surprises: Sequence[Floats], baselines: Sequence[Baseline], *, of_drift: bool = False
) -> Floats:
    """The weighted sum over the layers of drift, or over the others."""
    finest, floor = layers[0], CALM if of_drift else 0.0
    total = np.zeros(finest.valid.shape, np.float32)
    for layer, surprise, baseline in zip(layers, surprises, baselines, strict=True):
        if (layer.kind is Drift) == of_drift:
            # Cut off, so that a dull layer does not cancel a surprised one.
            heat = layer.weight * np.maximum(baseline.heat(surprise, layer.rings) + floor, 0)
            total += enlarged(heat[None], total.shape, layer.stride // finest.stride)[0]
    return total * finest.valid


def area_of(layers: Layers) -> int:
    """In pixels."""
    return layers[0].valid.size * layers[0].stride ** 2


def cut(layers: Layers, box: tuple[slice, slice]) -> Layers:
    """The points in a box of pixels, which starts at a multiple of every stride."""

    def part(layer: Layer) -> Layer:
        points = tuple(slice(span.start // layer.stride, -(-span.stop // layer.stride)) for span in box)
        planes = np.ascontiguousarray(layer.planes[:, *points])
        return layer._replace(planes=planes, rings=layer.rings[points], valid=layer.valid[points])

    return [part(layer) for layer in layers]
