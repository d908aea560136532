"""The commands' work for a segmenter."""

import logging
from functools import partial
from pathlib import Path

import numpy as np

from gmmtex.cli.tasks import Predictor, Request
from gmmtex.cli.tasks.maps import rows_with_skipped
from gmmtex.config.schema import Config
from gmmtex.datasets.labelled import read_labelled
from gmmtex.estimators.segment.model import SegmentationModel
from gmmtex.estimators.streaming import for_each
from gmmtex.images.pictures import Picture
from gmmtex.report.map_files import MapFolder
from gmmtex.report.segmenter import print_segmenter, write_maps
from gmmtex.runtime.workspace import Workspace

logger = logging.getLogger(__name__)

MOST_PROBABILITIES = 200 * 10**6
"""Pixels times classes. More would take most of the memory that a large image is allowed."""


def train(config: Config, work: Workspace, model: Path) -> None:
    collection, data = read_labelled(config.dataset, config.demands(), work.n_jobs)
    if collection.given_test is not None:
        data = data.take(np.flatnonzero(~collection.given_test))
    SegmentationModel.fit(config, data, work).write(model)


def evaluate(config: Config, work: Workspace, out: Path, title: str) -> None:
    from gmmtex.experiments.segmentation import evaluate_segmenter
    from gmmtex.report.segmentation import print_segmentation, write_segmentation

    print_segmentation(write_segmentation(evaluate_segmenter(config, work), out, title, work.n_jobs), title)


def predictor(model: Path, request: Request) -> Predictor:
    loaded = SegmentationModel.read(model)
    rows = partial(for_each, partial(_row, loaded, request.maps), n_jobs=request.n_jobs)
    demands = loaded.demands(skip_bad=request.skip_bad)
    return Predictor(["path", *loaded.classes.names], partial(rows_with_skipped, rows, demands))


def show_model(model: Path) -> None:
    print_segmenter(SegmentationModel.read(model), model)


def show_results(results: Path, title: str) -> None:
    from gmmtex.experiments.segmentation import SegmentationResults
    from gmmtex.report.segmentation import print_segmentation

    print_segmentation(SegmentationResults.read(results), title)


def _row(model: SegmentationModel, maps: MapFolder | None, picture: Picture, n_jobs: int) -> list[object]:
    fits = picture.shape[0] * picture.shape[1] * len(model.classes.names) <= MOST_PROBABILITIES
    if maps and not fits:
        logger.warning("%s is too large for a file of probabilities. It gets the other maps.", picture.name)
    found = model.segment(picture, n_jobs, np.uint8 if maps and fits else None)
    if maps:
        write_maps(model, picture, found, maps)
    return [picture.name, *found.fractions.round(4).tolist()]
