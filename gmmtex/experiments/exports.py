"""Each stage's arrays, as files that NumPy opens without gmmtex."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np

from gmmtex.arrays import Arrays, Floats
from gmmtex.config.schema import Config
from gmmtex.datasets.collection import Collection
from gmmtex.datasets.splits import Split
from gmmtex.estimators.embedded import Embedded
from gmmtex.estimators.encoder import Encoder, mixtures_in
from gmmtex.estimators.encoding import encode, fit_encoder, key_of, pool
from gmmtex.features.regions import REGIONS
from gmmtex.geometry.factors import block_factors
from gmmtex.images import display
from gmmtex.images.pictures import Picture, pixel_format_of
from gmmtex.mixtures.batch import Mixtures
from gmmtex.mixtures.order import sort_components
from gmmtex.runtime.parallel import run_tasks
from gmmtex.runtime.progress import tracked
from gmmtex.runtime.workspace import Workspace


@dataclass
class Exporter:
    """Writes one stage into `folder`. Parts that learn do so from the first split's training images."""

    config: Config
    collection: Collection
    work: Workspace
    folder: Path

    def split(self) -> None:
        pictures, labels, classes = self.collection.pictures, self.collection.labels, self.collection.classes
        trains = np.array([np.isin(np.arange(len(pictures)), split.train) for split in self._splits])
        np.savez(self.folder / "splits.npz", train=trains, groups=self.collection.groups, **self._images)
        regions, pixel_format = self.config.regions, pixel_format_of(self._training)
        for image, picture in enumerate(tracked(pictures, len(pictures), regions)):
            # A label from a sheet can be any text, and must not lead out of the folder.
            folder = self.folder / regions / re.sub(r"[/\\:]|^\.", "_", classes[labels[image]])
            folder.mkdir(parents=True, exist_ok=True)
            for number, region in enumerate(REGIONS[regions](picture.image(pixel_format).pixels)):
                name = f"{PurePosixPath(picture.name).stem[:50]}-image{image}-region{number}.png"
                (folder / name).write_bytes(display.encode(region, ".png"))

    def extract(self) -> None:
        for view in self._encoder.views:
            describe = partial(_descriptors, self._encoder.only([view]))
            described = run_tasks(describe, self.collection.pictures, n_jobs=self.work.n_jobs, label=view)
            lengths = []
            with self._scratch.open("wb") as stream:
                for points in (points for picture in described for points in picture):
                    stream.write(points.tobytes())
                    lengths.append(len(points))
            descriptors = np.memmap(self._scratch, points.dtype, "r", shape=(sum(lengths), points.shape[1]))
            self._save(
                "descriptors", view, len(lengths), descriptors=descriptors, offsets=np.cumsum([0, *lengths])
            )
            del descriptors
            self._scratch.unlink()

    def fit(self) -> None:
        self._save_mixtures("mixtures", replace(self._encoder, mixture=self.config.mixture), Mixtures.arrays)

    def embed(self) -> None:
        self._save_mixtures("embedding", self._encoder, lambda mixtures: {"factors": block_factors(mixtures)})

    def distances(self) -> None:
        config, encoder, pictures = self.config, self._encoder, self.collection.pictures
        embedded = Embedded.of(encoder.measure, encode(config, encoder, pictures, self.work))
        for view in encoder.views:
            size = len(pictures) * embedded.n_mixtures(view)
            matrix = np.memmap(self._scratch, np.float64, "w+", shape=(size, size))
            embedded.table(view, key_of(config, encoder), [p.digest for p in pictures], self.work, matrix)
            self._save("distances", view, size, distances=matrix)
            del matrix
            self._scratch.unlink()

    def _save_mixtures(self, name: str, encoder: Encoder, arrays_of: Callable[[Mixtures], Arrays]) -> None:
        pooled = pool(self.config, encoder, self.collection.pictures, self.work)
        keep_order = getattr(encoder.measure, "order", "given") == "given"
        for view in encoder.views:
            mixtures = mixtures_in(pooled, view)
            self._save(
                name, view, len(mixtures), **arrays_of(mixtures if keep_order else sort_components(mixtures))
            )

    def _save(self, name: str, view: str, n_rows: int, **arrays: Any) -> None:
        image = np.arange(n_rows) * len(self.collection.pictures) // n_rows
        file = f"{name}.npz" if len(self._encoder.views) == 1 else f"{name}-{view}.npz"
        np.savez(self.folder / file, **arrays, image=image, **self._images)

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
        return self.config.splits.draw(self.collection)

    @property
    def _training(self) -> list[Picture]:
        return self.collection.select(self._splits[0].train)

    @cached_property
    def _encoder(self) -> Encoder:
        return fit_encoder(self.config, self._training, self.work, every_view=True)


def _descriptors(encoder: Encoder, picture: Picture) -> list[Floats]:
    """Of the encoder's one view, without those on invalid pixels."""
    [sets] = next(encoder.describe([picture])).values()
    return [points if weights is None else points[weights > 0] for points, weights in sets]
