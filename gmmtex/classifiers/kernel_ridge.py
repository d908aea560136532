"""Kernel ridge on each view, and a sum of the views that the training images vouch for."""

import numpy as np
from pydantic import Field

from gmmtex.arrays import Arrays, Floats
from gmmtex.classifiers.base import Classifier, HeldOut, Training, Verdicts
from gmmtex.classifiers.ridge import fit_ridge, make_plan, similarity


class KernelRidge(Classifier):
    """Regresses the class indicators on a Gaussian kernel of the distances."""

    ridge: float = Field(default=1e-3, gt=0)
    width: float = Field(default=1.0, gt=0)
    gallery: int = Field(default=3000, ge=16, le=10_000)

    def fit(self, training: Training) -> Arrays:
        plan = make_plan(training, self.gallery)
        model = fit_ridge(training, 0, plan, width=self.width, ridge=self.ridge)
        return {
            "views": np.array([0]),
            "gallery": plan.gallery,
            "bandwidths": np.array([model.bandwidth]),
            "coefficients": model.coefficients[None],
            "held_images": plan.held,
            "held_scores": model.held_scores.mean(axis=1),
        }

    def judge(self, state: Arrays, distances: Floats) -> Verdicts:
        scores = similarity(distances[0], state["bandwidths"][0]).mean(axis=1) @ state["coefficients"][0]
        return Verdicts(scores, -scores.max(axis=1))

    def hold_out(self, state: Arrays, training: Training) -> HeldOut:
        return HeldOut(
            state["held_images"], Verdicts(state["held_scores"], -state["held_scores"].max(axis=1))
        )
