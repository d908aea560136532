"""The model of all views, in which a whole image is a sample and the kernel is a weighted sum."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from gmmtex.arrays import Floats, Indices
from gmmtex.heads.base import Training, Views
from gmmtex.heads.evidence import kernel_weights
from gmmtex.heads.gallery import evenly
from gmmtex.heads.reference import Reference, typical_of
from gmmtex.heads.ridge import fit_ridge, indicators

LEAST_WEIGHT = 0.03
"""A view with a smaller share of the kernel is dropped."""
WEIGHING_IMAGES, WEIGHING_PER_CLASS = 200, 4
"""The weights are few, so this many images settle them."""
LEAST_REACH = 0.5


class JointScores(NamedTuple):
    decision: Floats
    """(images, classes)"""
    nearest: Floats
    """(views, images): the squared distance to the nearest image of the gallery, over the typical one."""


@dataclass(frozen=True)
class Term:
    """One view's part of the kernel."""

    weight: float
    typical: float
    reach: float
    """The view counts in full up to this `nearest`, and not at all from twice as far."""
    mean: Floats
    """(classes,): what the term adds to the gallery's scores on average."""


@dataclass(frozen=True)
class JointModel:
    terms: dict[str, Term]
    width: float
    coefficients: Floats

    @classmethod
    def fit(
        cls, training: Training, references: Mapping[str, Reference], width: float, ridge: float
    ) -> tuple[Self, JointScores] | None:
        """The model and its held-out scores; None if no view tells anything."""
        views, labels, groups, plan, n_jobs = training
        among = {name: references[name].aligned(view[plan.gallery]) for name, view in views.items()}
        typical = {name: typical_of(squared) for name, squared in among.items()}
        kernels = {name: _kernel(squared / typical[name], width) for name, squared in among.items()}
        weights, noise = _weigh(kernels, labels[plan.gallery], groups[plan.gallery], ridge)
        if not weights:
            return None

        def relative(name: str, images: Indices) -> Floats:
            is_known = len(plan.gallery) == len(labels)
            squared = among[name][images] if is_known else references[name].aligned(views[name][images])
            return squared / typical[name]

        def kernel_of(images: Indices) -> Floats:
            return np.sum([w * _kernel(relative(name, images), width) for name, w in weights.items()], axis=0)

        coefficients, held = fit_ridge(
            kernel_of(plan.gallery), kernel_of, labels, groups, plan, noise, n_jobs
        )
        apart = groups[plan.held, None] != groups[plan.gallery]
        nearest = np.stack(
            [relative(name, plan.held).min(1, where=apart, initial=np.inf) for name in weights]
        )
        terms = {}
        for (name, weight), furthest in zip(weights.items(), nearest.max(axis=1).tolist(), strict=True):
            mean = weight * kernels[name].mean(axis=0) @ coefficients
            terms[name] = Term(weight, typical[name], max(2 * furthest, LEAST_REACH), mean)
        return cls(terms, width, coefficients), JointScores(held, nearest)

    def scores(self, references: Mapping[str, Reference], views: Views) -> JointScores:
        """A view falls silent on an image far outside its training range, where it could only guess."""
        intercept, parts, nearest = sum(term.mean for term in self.terms.values()), [], []
        for name, term in self.terms.items():
            relative = references[name].aligned(views[name]) / term.typical
            nearest.append(relative.min(axis=1))
            values = term.weight * (_kernel(relative, self.width) @ self.coefficients + intercept) - term.mean
            parts.append((2 - nearest[-1][:, None] / term.reach).clip(0, 1) * values)
        return JointScores(np.sum(parts, axis=0), np.array(nearest))


def _kernel(relative: Floats, width: float) -> Floats:
    return np.exp(relative.astype(float) / -width)


def _weigh(
    kernels: dict[str, Floats], labels: Indices, groups: Indices, ridge: float
) -> tuple[dict[str, float], float]:
    """The weights of the views that stay, and the ridge."""
    n_classes, shuffled = int(labels.max()) + 1, np.random.default_rng(0).permutation(len(labels))
    # One image stands for its group, or a view would gain by telling specimens apart.
    firsts = np.unique(np.stack([groups, labels])[:, shuffled], axis=1, return_index=True)[1]
    some = evenly(shuffled[np.sort(firsts)], labels, max(WEIGHING_IMAGES, WEIGHING_PER_CLASS * n_classes))
    sampled = np.stack([kernel[np.ix_(some, some)] for kernel in kernels.values()])
    weights, noise = kernel_weights(sampled, indicators(labels[some], n_classes), ridge)
    kept = {name: w for name, w in zip(kernels, weights.tolist(), strict=True) if w >= LEAST_WEIGHT}
    return {name: w / sum(kept.values()) for name, w in kept.items()}, min(noise, max(ridge, 1))
