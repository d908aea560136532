"""A comparison's tables."""

from collections.abc import Sequence
from pathlib import Path

from gmmtex.experiments.comparison import Variant
from gmmtex.report.tables import latex_table, markdown_table, print_table, printable, write_csv, write_text

COLUMNS = ["variant", "mean", "sd", "difference", "difference_sd", "seconds", "measure_seconds"]
COLUMNS += ["low", "high", "p", "against"]
TIMING = "Shared work is timed with the first variant that needs it, and cached work is not timed."


def write_comparison(variants: Sequence[Variant], folder: Path, stem: str = "compare") -> None:
    """Write `<stem>.md`, `.csv`, `.tex`, `.png` and `.pdf`, each split's scores and any learning curves."""
    from gmmtex.report.comparison_plots import (  # matplotlib is slow to load
        plot_comparison,
        plot_learning_curves,
    )

    (header, rows), note = table_of(variants), note_on(variants)
    timed = [[*row, *(f"{s:.2f}" for s in seconds_of(v))] for row, v in zip(rows, variants, strict=True)]
    table = markdown_table([*header, "seconds", "in the measure"], timed)
    write_text(folder / f"{stem}.md", table, f"{note} {TIMING}")
    write_text(folder / f"{stem}.tex", latex_table(header, rows, [note]))
    write_csv(folder / f"{stem}.csv", COLUMNS, map(_figures, variants))
    scores = (
        (variant.label, number, round(100 * accuracy, 4))
        for variant in variants
        for number, accuracy in enumerate(variant.results.accuracy.splits)
    )
    write_csv(folder / f"{stem}-splits.csv", ["variant", "split", "accuracy"], scores)
    plot_comparison(variants, folder, stem)
    plot_learning_curves(variants, folder, f"{stem}-curves")


def print_comparison(variants: Sequence[Variant]) -> None:
    header, rows = table_of(variants)
    seconds = (f"{seconds_of(variant)[0]:.1f}" for variant in variants)
    print_table([*header, "seconds"], ([*row, s] for row, s in zip(rows, seconds, strict=True)))
    print(printable(note_on(variants)))


def table_of(variants: Sequence[Variant]) -> tuple[list[str], list[list[str]]]:
    """The header and the rows. With several baselines, rows are numbered and each names its own."""
    baselines = {variant.against for variant in variants} - {None}
    if not baselines:
        return ["variant", "accuracy %"], [[v.label, str(v.results.accuracy)] for v in variants]
    header = ["variant", "accuracy %", "difference", "95% interval", "p"]
    rows = [[v.label, str(v.results.accuracy), *_tested(v)] for v in variants]
    if len(baselines) > 1:
        numbers = {variant.label: f"({number})" for number, variant in enumerate(variants, 1)}
        header.insert(2, "against")
        for row, variant in zip(rows, variants, strict=True):
            row[0] = f"{numbers[variant.label]} {variant.label}"
            row.insert(2, numbers[variant.against] if variant.against else "")
    return header, rows


def note_on(variants: Sequence[Variant]) -> str:
    """How the figures were made, in words fit for a caption."""
    differences = [variant.difference for variant in variants if variant.difference]
    baselines = {variant.against for variant in variants if variant.against}
    are_means = any(len(variant.results.accuracy.splits) > 1 for variant in variants)
    note = "Accuracy is the mean ± sd over splits. " if are_means else ""
    if not differences:
        return note + "No two variants have the same splits, so no difference is tested."
    baseline = f"from {baselines.pop()}, on" if len(baselines) == 1 else "from the first variant that has"
    tests = " or ".join(sorted({difference.test for difference in differences}))
    note += f"Differences are {baseline} the same splits, by {tests}."
    if len(differences) > 1:
        note += f" Intervals and p allow for {len(differences)} comparisons (Bonferroni)."
    return note


def seconds_of(variant: Variant) -> tuple[float, float]:
    """In all, and in the measure."""
    seconds = variant.results.seconds
    return sum(seconds.values()), seconds["embed"] + seconds["distances"]


def _tested(variant: Variant) -> list[str]:
    if not (difference := variant.difference):
        return ["", "", ""]
    mean, low, high = (
        f"{100 * x:+z.2f}".replace("-", "−") for x in (difference.mean, difference.low, difference.high)
    )
    return [mean, f"{low} to {high}", f"{difference.p:.3f}" if difference.p >= 0.001 else "<0.001"]


def _figures(variant: Variant) -> list[object]:
    accuracy, difference = variant.results.accuracy, variant.difference
    shares = {"mean": accuracy.mean, "sd": accuracy.sd}
    row: dict[str, object] = {"variant": variant.label, "against": variant.against}
    if difference:
        shares |= {"difference": difference.mean, "difference_sd": difference.sd}
        shares |= {"low": difference.low, "high": difference.high}
        row["p"] = float(f"{difference.p:.4g}")
    row |= {column: round(100 * share, 3) for column, share in shares.items()}
    row["seconds"], row["measure_seconds"] = (round(seconds, 3) for seconds in seconds_of(variant))
    return [row.get(column) for column in COLUMNS]
