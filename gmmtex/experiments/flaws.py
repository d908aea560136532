"""Testing a flaw detector on images that it has not seen."""

import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from pydantic import BaseModel

from gmmtex.arrays import Bools
from gmmtex.config.schema import Config
from gmmtex.datasets.collection import Collection
from gmmtex.datasets.splits import Splits
from gmmtex.datasets.surfaces import GOOD, Surface, read_mask
from gmmtex.errors import InputError, counted, listed
from gmmtex.estimators.flaws.model import TASK, FlawModel, Inspection, inspecting, usual_guesses
from gmmtex.experiments.flaw_metrics import BINS, PixelCounts, auroc
from gmmtex.experiments.results import FORMAT, StoredResults
from gmmtex.images.pictures import Picture, reasons_of, survey
from gmmtex.runtime.progress import tracked
from gmmtex.runtime.versions import versions
from gmmtex.runtime.workspace import Workspace


class Kind(BaseModel):
    """The test images of one folder."""

    images: int
    flagged: int
    auroc: float | None
    """Against the good ones."""


class FlawResults(StoredResults):
    """A flaw detector's figures, as fractions. None stands for what the test images cannot show."""

    config: dict[str, Any]
    image_auroc: float | None
    pixel_auroc: float | None
    aupro: float | None
    threshold: float
    false_alarm_rate: float
    """The one that was asked for."""
    good: Kind
    flawed: Kind
    kinds: dict[str, Kind]
    training_images: int
    caveats: list[str]
    left_out: dict[str, str]
    skipped: dict[str, str]
    seconds: dict[str, float]
    versions: dict[str, str]

    @property
    def missed(self) -> int:
        return self.flawed.images - self.flawed.flagged


class Verdict(NamedTuple):
    picture: Picture
    kind: str
    mask: Path | None
    score: float = np.nan


@dataclass(frozen=True)
class FlawEvaluation:
    model: FlawModel
    verdicts: list[Verdict]
    results: FlawResults


def evaluate_flaws(config: Config, work: Workspace) -> FlawEvaluation:
    """Train on the folder's good images. Some are held out, unless it has good ones to test on."""
    start = time.perf_counter()
    training, tests = _read(config, work.n_jobs)
    if "train" not in config.splits.model_fields_set:  # so that the recorded config repeats the run
        config = replace(config, splits=config.splits.model_copy(update={"train": len(training.pictures)}))
    read = time.perf_counter()
    model = FlawModel.fit(config, training, work)
    trained = time.perf_counter()
    verdicts, pixels = _test(model, tests, work.n_jobs)

    def figures(kinds: set[str]) -> Kind:
        own, good = ([v.score for v in verdicts if v.kind in chosen] for chosen in (kinds, {GOOD}))
        flagged = sum(score > model.threshold for score in own)
        return Kind(images=len(own), flagged=flagged, auroc=None if GOOD in kinds else auroc(good, own))

    flaws = {verdict.kind for verdict in verdicts} - {GOOD}
    pictures = [*training.pictures, *(verdict.picture for verdict in verdicts)]
    results = FlawResults(
        format=FORMAT,
        task=TASK,
        config=config.resolved(),
        image_auroc=figures(flaws).auroc,
        pixel_auroc=pixels.auroc,
        aupro=pixels.aupro,
        threshold=model.threshold,
        false_alarm_rate=model.false_alarm_rate,
        good=figures({GOOD}),
        flawed=figures(flaws),
        kinds={kind: figures({kind}) for kind in sorted(flaws)},
        training_images=len(training.pictures),
        caveats=[*model.caveats, *_caveats(verdicts, training)],
        left_out={p.name: p.left_out for p in pictures if p.left_out},
        skipped=training.skipped,
        seconds={"read": read - start, "train": trained - read, "test": time.perf_counter() - trained},
        versions=versions(),
    )
    return FlawEvaluation(model, verdicts, results)


def _read(config: Config, n_jobs: int | None) -> tuple[Collection, list[Verdict]]:
    """The training images, with all that were skipped; and the test images, as yet without scores."""
    surface = Surface.of(config.dataset)
    if loose := [entry.name for entry in surface.tests if not entry.label]:
        raise InputError(f"Are {listed(loose)} good? Put each in good/, or in a folder for its flaw.")
    good = surface.good(config.demands(), n_jobs)
    is_trained = _is_trained(good, config.splits, any(entry.label == GOOD for entry in surface.tests))
    named = [(entry.name, entry.path) for entry in surface.tests]
    training = good.take(np.flatnonzero(is_trained))
    demands = inspecting(config.demands(), usual_guesses(training.pictures))
    given, origins, unusable = survey(named, demands, n_jobs=n_jobs)
    masks, entries = surface.masks(), [surface.tests[origin] for origin in origins]
    tests = [Verdict(picture, GOOD, None) for picture in good.select(np.flatnonzero(~is_trained))]
    tests += [Verdict(p, entry.label, masks.get(entry.path)) for p, entry in zip(given, entries, strict=True)]
    if not tests:
        raise InputError("One good specimen leaves nothing to test on. Add others, or flawed images.")
    training = replace(training, skipped=good.skipped | reasons_of(unusable))
    return training, sorted(tests, key=lambda test: test.picture.name)


def _is_trained(good: Collection, splits: Splits, has_good_tests: bool) -> Bools:
    """Which good images are learned from: whole groups in a seeded order, up to `splits.train`."""
    changed, size = splits.model_dump(exclude_defaults=True).keys(), len(good.groups)
    if others := sorted(changed - {"train", "seed"}):
        raise InputError(f"Flaws are tested on one split, so leave out splits.{others[0]} or its option.")
    if has_good_tests and "train" not in splits.model_fields_set:
        return np.ones(size, bool)
    wanted = splits.train if isinstance(splits.train, int) else round(splits.train * size)
    order = np.random.default_rng(splits.seed).permutation(good.groups.max() + 1)
    count = np.count_nonzero(np.cumsum(np.bincount(good.groups)[order]) <= wanted)
    return np.isin(good.groups, order[: max(1, min(count, len(order) - (not has_good_tests)))])


def _test(model: FlawModel, tests: list[Verdict], n_jobs: int | None) -> tuple[list[Verdict], PixelCounts]:
    """If there are any masks, the pixels of good images count, and those of flawed ones that have a mask."""
    has_masks = any(test.mask for test in tests)
    truths = {
        test.picture.name: test.mask for test in tests if test.mask or (has_masks and test.kind == GOOD)
    }
    scored = model.inspect([test.picture for test in tests], partial(_score, truths), n_jobs)
    verdicts, pixels = [], PixelCounts(np.zeros((3, BINS)))
    for test, (score, counts) in zip(tests, tracked(scored, len(tests), "testing"), strict=True):
        verdicts.append(test._replace(score=score))
        pixels = pixels + counts if counts else pixels
    return verdicts, pixels


def _score(truths: dict[str, Path | None], found: Inspection) -> tuple[float, PixelCounts | None]:
    if found.picture.name not in truths:
        return found.score, None
    mask = truths[found.picture.name]
    return found.score, PixelCounts.of(found.heat_map(), read_mask(mask, found.picture) if mask else None)


def _caveats(verdicts: list[Verdict], training: Collection) -> Iterator[str]:
    digests = {picture.digest for picture in training.pictures}
    if copies := [verdict.picture.name for verdict in verdicts if verdict.picture.digest in digests]:
        yield f"Also among the training images, which flatters the figures: {listed(copies)}."
    has_mask = Counter(verdict.mask is not None for verdict in verdicts if verdict.kind != GOOD)
    if has_mask[True] and has_mask[False]:
        yield f"The pixel figures leave out {counted(has_mask[False], 'flawed image')} with no mask."
    if all(verdict.kind != GOOD for verdict in verdicts):
        yield "No good image was left to test on, so the false alarms are unknown."
