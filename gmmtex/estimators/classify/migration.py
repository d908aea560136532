"""Models of format 1. Their parts are kept as they were, so that they give the answers they gave."""

from pathlib import Path
from typing import Any

import numpy as np
from scipy.special import softmax

from gmmtex.arrays import Arrays, Floats, nest
from gmmtex.config.schema import Config
from gmmtex.estimators.classify.examples import Examples
from gmmtex.estimators.classify.model import Estimate, Model
from gmmtex.estimators.embedded import Embedded
from gmmtex.estimators.encoder import Encoder, EncoderState
from gmmtex.features.invariant import Invariant
from gmmtex.features.maps import Grid
from gmmtex.heads.base import Answers, Head, Learned, Training, Views
from gmmtex.heads.calibration import Scores
from gmmtex.heads.vote import vote
from gmmtex.images.pixel_format import PixelFormat
from gmmtex.runtime.array_files import read_arrays, write_arrays


def from_format_1(path: Path) -> Model:
    arrays, header = read_arrays(path)
    if header["shapes"] != {name: list(array.shape) for name, array in arrays.items()}:
        raise ValueError("the arrays are not those that the header lists")
    as_stored = header["config"]["dataset"] | {"clean": False}  # its training images were not cleaned
    config, groups = Config.parse(header["config"] | {"dataset": as_stored}), nest(arrays)
    images, state, n_images = groups["images"], groups["classifier"], len(header["names"])
    if n_images != len(images["labels"]) or len(header["classes"]) != images["labels"].max() + 1:
        raise ValueError("the names do not match the labels")
    views = [config.features.views[view] for view in state["views"]]
    anchors, reductions, rows = (
        {view: nest(groups.get(name, {})).get(view, {}) for view in views}
        for name in ("anchors", "reductions", "embedded")
    )
    embedded = {v: {k: a.reshape(n_images, -1, *a.shape[1:]) for k, a in rows[v].items()} for v in views}
    features = _EvenGrid(**dict(config.features)) if type(config.features) is Invariant else config.features
    learned = EncoderState(PixelFormat(), anchors, reductions)
    encoder = Encoder(
        config.regions, features, config.mixture.for_pairing(), config.measure, config.splits.seed, learned
    )
    everything = Embedded.of(config.measure, embedded)
    n = everything.n_mixtures(views[0])
    gallery = {view: everything.take(state["gallery"][::n] // n).arrays(view) for view in views}
    return Model(
        config,
        header["classes"],
        encoder,
        Format1Head(arrays=arrays, header=header, views=views),
        Embedded.of(config.measure, gallery),
        n_images,
        Estimate(**header["estimate"]),
        Examples(np.array(header["names"]), embedded=embedded, **images),
    )


class _EvenGrid(Invariant):
    def _grid(self, shape: tuple[int, ...], cells: tuple[int, ...]) -> Grid:
        return Grid.even(shape, cells)

    def _thinned(self, view: str, stack: Floats, grid: Grid) -> tuple[Floats, Grid | None]:
        step = 3 if view == "orientation" else 7
        return stack.reshape(*stack.shape[:2], 1, -1)[..., ::step], None


class Format1Head(Head):
    """Either classifier of format 1, with its calibration."""

    arrays: dict[str, Any]
    header: dict[str, Any]
    views: list[str]

    @property
    def nearest_only(self) -> int | None:
        return self.header["config"]["classifier"].get("neighbours")

    @property
    def classes_(self) -> Any:
        return np.arange(len(self.header["classes"]))

    @property
    def view_weights_(self) -> dict[str, float]:
        state = nest(self.arrays)["classifier"]
        weights = [1.0] if self.nearest_only else state["weights"] @ (state["shares"] > 0)
        return dict(zip(self.views, weights, strict=True))

    def learn(self, training: Training) -> Learned:
        raise TypeError("A head of format 1 only predicts.")

    def scores(self, state: Arrays, views: Views) -> Scores:
        if self.nearest_only:
            return vote(views[self.views[0]], self.arrays["images/labels"], self.nearest_only)
        return _ridge_scores(state, np.square(list(views.values())))

    def answers(self, X: Views | Floats) -> Answers:
        groups = nest(self.arrays)
        (decision, novelty), calibration = (
            self.scores(groups["classifier"], self._views(X)),
            groups["calibration"],
        )
        probabilities = softmax(calibration["sharpness"] * decision, axis=1)
        return Answers(probabilities, novelty > calibration["threshold"])

    def write(self, path: Path) -> None:
        write_arrays(path, self.arrays, self.header)


def _ridge_scores(state: Arrays, squares: Floats) -> Scores:
    """From squared distances (views, images, n, gallery images, n). Model 0 is the main one."""
    n_images, n = squares.shape[1:3]
    aligned = np.einsum("vimjm->vij", squares) / n
    decisions, misfits, nearest = [], [], []
    for model, shares in enumerate(state["shares"]):
        squared = np.tensordot(shares, aligned, 1)[:, None] if model else squares[0].reshape(n_images, n, -1)
        values = np.exp(-squared / state["bandwidths"][model]) @ state[f"coefficients_{model}"]
        indicators = values + 1 / values.shape[2]
        errors = np.square(indicators).sum(axis=2, keepdims=True) - 2 * indicators + 1
        decisions.append(indicators.mean(axis=1) * (1 if model else state["boosts"]) - 1 / values.shape[2])
        misfits.append(np.sqrt(errors.clip(0)).mean(axis=1))
        nearest.append(squared.min(axis=2).mean(axis=1) / state["typical"][model])
    voices = (2 - np.array(nearest) / state["reach"][:, None]).clip(0, 1)
    voices[0] = 1
    decision = np.einsum("v,vi,vic->ic", state["weights"], voices, decisions)
    misfit = state["weights"] @ np.array(misfits)[:, np.arange(n_images), decision.argmax(axis=1)]
    return Scores(decision, misfit + 0.5 * np.sqrt(np.max(nearest, axis=0)))
