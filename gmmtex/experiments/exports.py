"""Each stage's arrays, as files that NumPy opens without gmmtex."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np

from gmmtex.arrays import Arrays
from gmmtex.datasets.collection import Collection
from gmmtex.datasets.splits import Split
from gmmtex.estimators import tasks
from gmmtex.estimators.distances import Side, Table
from gmmtex.estimators.pipeline import Learned, Pipeline
from gmmtex.features.regions import REGIONS
from gmmtex.geometry.factors import block_factors
from gmmtex.images.decoding import encode
from gmmtex.mixtures.batch import Mixtures
from gmmtex.mixtures.order import sort_components
from gmmtex.runtime.parallel import run_tasks
from gmmtex.runtime.progress import tracked


@dataclass
class Exporter:
    """Writes one stage into `folder`. Parts that learn do so from the first split's training images."""

    pipeline: Pipeline
    collection: Collection
    folder: Path

    def split(self) -> None:
        pictures, labels, classes = self.collection.pictures, self.collection.labels, self.collection.classes
        trains = np.array([np.isin(np.arange(len(pictures)), split.train) for split in self._splits])
        np.savez(self.folder / "splits.npz", train=trains, groups=self.collection.groups, **self._images)
        regions = self.pipeline.config.regions
        for image, picture in enumerate(tracked(pictures, len(pictures), regions)):
            folder = self.folder / regions / classes[labels[image]]
            folder.mkdir(parents=True, exist_ok=True)
            for number, region in enumerate(REGIONS[regions](picture.pixels())):
                name = f"{PurePosixPath(picture.name).stem[:50]}-image{image}-region{number}.png"
                (folder / name).write_bytes(encode(region, ".png"))

    def extract(self) -> None:
        for view in self._views:
            describe = partial(tasks.describe, self.pipeline.config, [view])
            described = run_tasks(describe, self.collection.pictures, n_jobs=self.pipeline.n_jobs, label=view)
            lengths = []
            with self._scratch.open("wb") as stream:
                for points in (points for picture in described for points in picture[view]):
                    stream.write(points.tobytes())
                    lengths.append(len(points))
            descriptors = np.memmap(self._scratch, points.dtype, "r", shape=(sum(lengths), points.shape[1]))
            self._save("descriptors", view, {"descriptors": descriptors, "offsets": np.cumsum([0, *lengths])})
            del descriptors
            self._scratch.unlink()

    def fit(self) -> None:
        self._save_mixtures("mixtures", Mixtures.arrays)

    def embed(self) -> None:
        self._save_mixtures("embedding", lambda mixtures: {"factors": block_factors(mixtures)})

    def distances(self) -> None:
        side = Side(self.pipeline, self._learned, self.collection.pictures)
        for number, view in enumerate(self._views):
            matrix = np.memmap(self._scratch, np.float64, "w+", shape=(side.size, side.size))
            self._save("distances", view, {"distances": Table(side, side).fill(number, matrix)})
            del matrix
            self._scratch.unlink()

    def _save_mixtures(self, name: str, arrays_of: Callable[[Mixtures], Arrays]) -> None:
        fitted = self.pipeline.fit(self.collection.pictures, self._learned.anchors)
        keep_order = getattr(self.pipeline.config.measure, "order", "given") == "given"
        for view in self._views:
            mixtures = tasks.mixtures_in(fitted, view)
            self._save(name, view, arrays_of(mixtures if keep_order else sort_components(mixtures)))

    def _save(self, name: str, view: str, arrays: dict[str, Any]) -> None:
        image = np.repeat(np.arange(len(self.collection.pictures)), self.pipeline.n_regions)
        file = f"{name}.npz" if len(self._views) == 1 else f"{name}-{view}.npz"
        np.savez(self.folder / file, **arrays, image=image, **self._images)

    @property
    def _views(self) -> tuple[str, ...]:
        return self.pipeline.config.features.views

    @property
    def _scratch(self) -> Path:
        """Backs arrays that may not fit in memory."""
        return self.folder / "scratch"

    @property
    def _images(self) -> dict[str, Any]:
        names = [picture.name for picture in self.collection.pictures]
        return {"paths": names, "labels": self.collection.labels, "classes": self.collection.classes}

    @cached_property
    def _splits(self) -> list[Split]:
        return self.pipeline.config.splits.draw(self.collection)

    @cached_property
    def _learned(self) -> Learned:
        learns = self.pipeline.config.learns
        return self.pipeline.learn(self.collection.select(self._splits[0].train) if learns else [])
