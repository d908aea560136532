"""A comparison's table and plot."""

from pathlib import Path

from gmmtex.experiments.comparison import Variant
from gmmtex.report import plots
from gmmtex.report.tables import markdown_table, print_table, write_csv

HEADER = ["variant", "accuracy %", "paired difference", "seconds", "in the measure"]
COLUMNS = ["variant", "mean", "sd", "difference", "difference_sd", "seconds", "measure_seconds"]
NOTE = (
    "Mean ± sd over splits. Differences are from the first variant, split by split. "
    "Shared work is timed with the first variant that needs it, and cached work is not timed."
)


def write_comparison(variants: list[Variant], folder: Path, stem: str = "compare") -> None:
    """Write `<stem>.md`, `.csv` and `.png`, and print the table."""
    shown, figures = [], []
    for variant in variants:
        accuracy, difference, seconds = variant.results.accuracy, variant.difference, _seconds(variant)
        shown.append([variant.label, accuracy, difference or "", *(f"{s:.2f}" for s in seconds)])
        pairs = [
            (round(100 * a.mean, 3), round(100 * a.sd, 3)) if a else ("", "") for a in (accuracy, difference)
        ]
        figures.append([variant.label, *pairs[0], *pairs[1], *(round(s, 3) for s in seconds)])
    (folder / f"{stem}.md").write_text(f"{markdown_table(HEADER, shown)}\n{NOTE}\n", encoding="utf-8")
    write_csv(folder / f"{stem}.csv", COLUMNS, figures)
    _plot(variants, folder / f"{stem}.png")
    print_table(HEADER, shown)


def _seconds(variant: Variant) -> tuple[float, float]:
    seconds = variant.results.seconds
    return sum(seconds.values()), seconds["embed"] + seconds["distances"]


def _plot(variants: list[Variant], path: Path) -> None:
    figure, (accuracy, difference, time) = plots.panels(3, [variant.label for variant in variants])
    plots.draw_splits(accuracy, {row: variant.results.accuracy for row, variant in enumerate(variants)})
    difference.axvline(0, color="0.6")
    plots.draw_splits(difference, {row: v.difference for row, v in enumerate(variants) if v.difference})
    bars = time.barh(range(len(variants)), [_seconds(v)[0] for v in variants], 0.55, color=plots.OURS)
    time.bar_label(bars, fmt="%.1f", padding=3)
    time.margins(x=0.15)
    accuracy.set_xlabel("accuracy (%)")
    difference.set_xlabel("difference from the first (points)")
    time.set_xlabel("seconds")
    plots.save(figure, path)
