"""The paper's Table 1, on a line or in the plane: each method's IPE and time on random targets."""

import time
from collections.abc import Sequence
from functools import partial

import numpy as np
from matplotlib.figure import Figure

from gmmtex.arrays import Floats
from gmmtex.density.ipe import ipe
from gmmtex.experiments.density.findings import Findings, mean_and_sd
from gmmtex.experiments.density.methods import Method, methods
from gmmtex.experiments.density.plots import density_maps, error_plot, line_fits
from gmmtex.experiments.density.targets import Target
from gmmtex.runtime.parallel import run_tasks

INTERVALS = {1: 100, 2: 30}
PICTURED = ("one-iteration, auto", "one-iteration, t = 3.0", "em, 10", "em, 50", "kde, scott")


def compare(dimension: int, seeds: range, n_samples: int) -> Findings:
    """Fit every method to samples of one random target per seed."""
    rivals = methods(dimension)
    fits = _picture(rivals, dimension, seeds[0], n_samples)  # first, so that no timed fit loads a kernel
    trials = run_tasks(
        partial(errors_and_seconds, dimension, seeds, n_samples), rivals, n_jobs=1, label="Methods"
    )
    errors, seconds = np.stack(list(trials), axis=1)
    rows, summary = [], []
    for method, error, taken in zip(rivals, errors, seconds.mean(axis=1), strict=True):
        name = method.name, method.components, method.width
        wins = "" if method is rivals[0] else f"{np.sum(error < errors[0])} of {len(seeds)}"
        rows.append([*name, error.mean(), taken])
        summary.append([*name, mean_and_sd(error), wins, f"{1000 * taken:.2f}"])
    cells = " × ".join([str(INTERVALS[dimension])] * dimension)
    return Findings(
        (["Method", "Components", "Width", "IPE", "Beats the first row", "Fit (ms)"], summary),
        f"Mean ± sd over {len(seeds)} random targets of {n_samples:,} samples each. "
        f"IPE on {cells} intervals; lower is better. Times are on one thread.",
        {"ipe": (["method", "components", "width", "ipe", "seconds"], rows)},
        {"ipe": error_plot([method.label for method in rivals], errors, seconds), "fits": fits},
    )


def errors_and_seconds(dimension: int, seeds: range, n_samples: int, method: Method) -> Floats:
    """One method's IPE and fitting time on each target, as (2, targets)."""
    results = []
    for seed in seeds:
        target, points, bounds = _problem(dimension, seed, n_samples)
        start = time.perf_counter()
        model = method.fit(points)
        seconds = time.perf_counter() - start
        results.append((ipe(target, model, bounds=bounds, n_intervals=INTERVALS[dimension]), seconds))
    return np.transpose(results)


def _problem(dimension: int, seed: int, n_samples: int) -> tuple[Target, Floats, Floats]:
    rng = np.random.default_rng(seed)
    target = Target.random(dimension, rng)
    points = target.sample(n_samples, rng)
    return target, points, np.column_stack([points.min(axis=0), points.max(axis=0)])


def _picture(rivals: Sequence[Method], dimension: int, seed: int, n_samples: int) -> Figure:
    target, points, bounds = _problem(dimension, seed, n_samples)
    fitted = {method.label: method.fit(points) for method in rivals}
    edges = [np.linspace(low - 1, high + 1, 600 if dimension == 1 else 90) for low, high in bounds]
    volume = np.prod([cuts[1] - cuts[0] for cuts in edges])
    densities = {label: fitted[label].cell_probabilities(edges) / volume for label in PICTURED}
    truth = target.cell_probabilities(edges) / volume
    if dimension == 1:
        return line_fits(edges, truth, densities)
    return density_maps(edges, {"target": truth, **densities}, "Density")
