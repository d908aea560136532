"""Plots of accuracy over splits."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from gmmtex.experiments.metrics import Accuracy
from gmmtex.report.tables import printable

OURS, ACCENT = "#3478b8", "#d1603d"


def panels(count: int, labels: list[str]) -> tuple[Figure, list[Axes]]:
    """Panels side by side, with one row for each label, from the top down."""
    width = 3.6 * count + 0.085 * max(map(len, labels)) + 0.5
    figure = Figure(figsize=(width, 1.5 + 0.34 * len(labels)), layout="constrained")
    axes = list(figure.subplots(1, count, sharey=True, squeeze=False)[0])
    axes[0].set_yticks(range(len(labels)), list(map(printable, labels)), parse_math=False)
    axes[0].set_ylim(len(labels) - 0.5, -0.5)
    return figure, axes


def draw_splits(panel: Axes, rows: Mapping[int, Accuracy]) -> None:
    """A dot for each split and a bar for their mean, in %."""
    for row, accuracy in rows.items():
        offsets = np.linspace(-0.25, 0.25, len(accuracy.splits) + 2)[1:-1]
        percents = 100 * np.array(accuracy.splits)
        alpha = 0.6 if len(percents) < 50 else 0.2
        panel.plot(percents, row + offsets, ".", color=OURS, alpha=alpha, mew=0, ms=7, label="one split")
        panel.plot(100 * accuracy.mean, row, "|", color="black", ms=16, mew=2, label="mean")


def save(figure: Figure, folder: Path, stem: str, *, legend_columns: int = 3) -> None:
    """Write `<stem>.png` and `.pdf`, with one legend for all labelled lines."""
    for panel in figure.axes:
        panel.spines[["top", "right"]].set_visible(False)
        panel.grid(color="0.92")
        panel.set_axisbelow(True)
    lines = {str(line.get_label()): line for panel in figure.axes for line in panel.lines}
    named = {label: line for label, line in lines.items() if not label.startswith("_child")}
    # Journals refuse the default Type 3 fonts, and a name with two dollars is no formula.
    with rc_context({"pdf.fonttype": 42, "text.parse_math": False}):
        if named:
            figure.legend(
                named.values(), named, loc="outside lower center", ncols=legend_columns, frameon=False
            )
        figure.savefig(folder / f"{stem}.png", dpi=100)
        figure.set_layout_engine("none")  # the layout is half of the time
        figure.savefig(folder / f"{stem}.pdf", metadata={"CreationDate": None})
