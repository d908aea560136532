"""A comparison's plots."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from gmmtex.experiments.comparison import Variant, learning_curves
from gmmtex.report import plots
from gmmtex.report.tables import printable


def plot_comparison(variants: Sequence[Variant], folder: Path, stem: str) -> None:
    """Each variant's splits, its difference if any has one, and its time."""
    differences = {row: variant.difference for row, variant in enumerate(variants) if variant.difference}
    figure, (accuracy, *middle, time) = plots.panels(3 if differences else 2, [v.label for v in variants])
    plots.draw_splits(accuracy, {row: variant.results.accuracy for row, variant in enumerate(variants)})
    accuracy.set_xlabel("accuracy (%)")
    for panel in middle:
        panel.axvline(0, color="0.6")
        for row, difference in differences.items():
            ends = [100 * difference.low, 100 * difference.high]
            panel.plot(ends, [row, row], color=plots.ACCENT, lw=2, label="95% interval")
            panel.plot(100 * difference.mean, row, "o", color=plots.ACCENT)
        panel.set_xlabel("paired difference (points)")
    seconds = [sum(variant.results.seconds.values()) for variant in variants]
    time.bar_label(time.barh(range(len(variants)), seconds, 0.55, color=plots.OURS), fmt="%.1f", padding=3)
    time.margins(x=0.15)
    time.set_xlabel("seconds")
    plots.save(figure, folder, stem)


def plot_learning_curves(variants: Sequence[Variant], folder: Path, stem: str) -> None:
    """Accuracy by the size of the training set, if that was varied."""
    if not (curves := learning_curves(variants)):
        return
    figure = Figure(figsize=(6.4, 3.8 + 0.22 * len(curves)), layout="constrained")
    panel, ticks = figure.subplots(), set()
    for number, (label, runs) in enumerate(curves.items()):
        points = [
            (r.protocol.train / len(r.classes), r.accuracy.mean, r.accuracy.sd) for r in runs if r.protocol
        ]
        sizes, means, sds = np.transpose(sorted(points)) * [[1], [100], [100]]
        [line] = panel.plot(sizes, means, marker="os^Dv"[number % 5], label=printable(label) or None)
        band = (means - sds).clip(0), (means + sds).clip(max=100)
        panel.fill_between(sizes, *band, color=line.get_color(), alpha=0.15, lw=0)
        ticks |= set(sizes.round().tolist())
    panel.set(xscale="log", xlabel="training images per class", ylabel="accuracy (%), mean ± sd")
    shown = sorted(ticks)[:: len(ticks) // 10 + 1]
    panel.set_xticks(shown, [f"{tick:g}" for tick in shown])
    panel.minorticks_off()
    plots.save(figure, folder, stem, legend_columns=1)
