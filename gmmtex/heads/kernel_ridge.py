"""Kernel ridge on each view, and a weighted sum of the models."""

from dataclasses import dataclass
from functools import partial
from typing import ClassVar

import numpy as np
from pydantic import Field

from gmmtex.arrays import Floats, Indices
from gmmtex.heads.base import Head, Learned, Training, Views
from gmmtex.heads.calibration import Scores
from gmmtex.heads.gallery import MOST_HELD, Plan, bounded_plan
from gmmtex.heads.ridge import Samples, balancing_weights, fit_ridge, similarity
from gmmtex.heads.softmax import fit_weights

DENSE = 40
"""The main kernel narrows with the root of the images per class, up to this many: few call for a smooth
function, and more can carry detail."""
HALF_COVER = 3
"""A class of m images gives its new members about m / (m + HALF_COVER) of a full score in the main model."""
PRICE = 3.0
"""By how many nats a further model must lower the held-out log loss."""


@dataclass(frozen=True)
class ViewModel:
    view: str
    aligned: bool
    weight: float
    typical: float
    bandwidth: float
    coefficients: Floats


@dataclass(frozen=True)
class RidgeState:
    models: list[ViewModel]
    gallery: dict[str, Floats]
    """The gallery's vectors; empty for distances."""
    boosts: Floats


class KernelRidge(Head):
    """Regresses the class indicators on Gaussian kernels of the distances.

    In the main model each mixture of the first view is a sample, and an image's score is the mean of its
    mixtures', which ignores scale. Aligned models, in which a whole image is a sample, may add to that.
    """

    State: ClassVar[type] = RidgeState

    ridge: float = Field(default=2e-3, ge=1e-6, le=1e3)
    width: float = Field(default=3.0, ge=1e-2, le=1e3)
    """The kernels' bandwidth, in units of the mean squared distance, before the main model narrows it."""
    gallery: int = Field(default=4096, ge=1, le=10_000)
    """The most mixtures that the model keeps. With more, it is fitted in low rank."""
    aligned: bool = True
    """Whether aligned models are tried. Without them only the first view counts."""

    @property
    def takes_extra_views(self) -> bool:
        return self.aligned

    def plan(self, labels: Indices, groups: Indices, n_mixtures: int, most_held: int = MOST_HELD) -> Plan:
        return bounded_plan(labels, groups, self.gallery // n_mixtures)

    def learn(self, training: Training) -> Learned:
        views, labels, groups, (_, gallery, held) = training
        boosts = 1 + HALF_COVER / np.bincount(labels)
        boosts /= boosts.min()
        kept = {name: view[gallery] for name, view in views.items() if view.ndim == 3}
        kinds = [(next(iter(views)), False), *((name, True) for name in views if self.aligned and len(held))]
        ridges, scores = [], []
        for name, aligned in kinds:
            n = 1 if aligned else views[name].shape[1]
            between = partial(_rows_of, views[name], kept.get(name), aligned, n)
            samples = Samples(
                labels.repeat(n), groups.repeat(n), between, *(_spread(i, n) for i in (gallery, held))
            )
            narrowing = 1 if aligned else min(len(gallery) / len(boosts), DENSE) ** 0.5
            ridges.append(fit_ridge(samples, width=self.width / narrowing, ridge=self.ridge))
            scores.append(_by_image(ridges[-1].held_values, ridges[-1].held_nearest, n, aligned, boosts))
        weights = _weigh(np.stack([s.decision for s in scores]), labels[held])
        models = [
            ViewModel(*kind, float(weight), ridge.typical, ridge.bandwidth, ridge.coefficients)
            for kind, weight, ridge in zip(kinds, weights, ridges, strict=True)
            if weight
        ]
        used = {m.view: sum(o.weight for o in models if o.view == m.view) for m in models}
        state = RidgeState(models, {name: kept[name] for name in used if name in kept}, boosts)
        return Learned(state, used, _combined(models, [s for s, w in zip(scores, weights, strict=True) if w]))

    def scores(self, state: RidgeState, views: Views) -> Scores:
        scores = []
        for model in state.models:
            view = views[model.view]
            squared = _squared(view, state.gallery.get(model.view), model.aligned)
            values = similarity(squared, model.bandwidth) @ model.coefficients
            nearest, n = squared.min(axis=1) / model.typical, len(squared) // len(view)
            scores.append(_by_image(values, nearest, n, model.aligned, state.boosts))
        return _combined(state.models, scores)


def _spread(images: Indices, n: int) -> Indices:
    return (images[:, None] * n + np.arange(n)).ravel()


def _rows_of(view: Floats, gallery: Floats | None, aligned: bool, n: int, rows: Indices) -> Floats:
    images, places = np.unique(rows // n, return_inverse=True)
    return _squared(view[images], gallery, aligned)[places * n + rows % n]


def _squared(view: Floats, gallery: Floats | None, aligned: bool) -> Floats:
    """Squared distances to the gallery: between all mixtures, or if `aligned` summed over like ones."""
    if gallery is None:
        squares = np.square(view)
        return np.einsum("imjm->ij", squares) if aligned else squares.reshape(-1, view[0, 0].size)
    a, b = (x.reshape(-1, x[0].size if aligned else x.shape[2]) for x in (view, gallery))
    a, b = a - b[0], b - b[0]
    return (np.square(a).sum(axis=1)[:, None] + np.square(b).sum(axis=1) - 2 * a @ b.T).clip(0).astype(float)


def _by_image(values: Floats, nearest: Floats, n: int, aligned: bool, boosts: Floats) -> Scores:
    indicators = values.reshape(-1, n, values.shape[1]).mean(axis=1) + 1 / values.shape[1]
    return Scores(indicators * (1 if aligned else boosts), np.sqrt(nearest.reshape(-1, n).mean(axis=1)))


def _weigh(decisions: Floats, truth: Indices) -> Floats:
    weights = np.eye(len(decisions))[0]
    if len(decisions) > 1:
        fit = partial(fit_weights, truth=truth, importance=balancing_weights(truth))
        found, losses = fit(decisions)
        if fit(decisions[:1])[1].sum() - losses.sum() > PRICE:
            weights = np.maximum(found / found.sum(), 0.1 * weights)
    return weights


def _combined(models: list[ViewModel], scores: list[Scores]) -> Scores:
    decision = np.tensordot([model.weight for model in models], [s.decision for s in scores], 1)
    return Scores(decision, np.max([s.novelty for s in scores], axis=0))
