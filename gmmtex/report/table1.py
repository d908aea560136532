"""Table 1 in the paper's layout and the table that explains it, as Markdown, CSV, LaTeX and a plot."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from gmmtex.errors import counted
from gmmtex.experiments.table1 import EXPLAINING, MEASURES, METHODS, PAPER, Table1
from gmmtex.report import plots
from gmmtex.report.tables import latex_table, markdown_table, print_table, printable, write_csv, write_text

COLUMNS = ["dataset", "method", "mean", "sd", "best", "paper"]
EXPLAINING_NOTE = (
    "Accuracy in %, mean ± sd over the same splits. The ordered start draws no random numbers, and was "
    "chosen on KTH-TIPS and UIUC. Each further row changes that first one."
)


def write_table1(table: Table1, folder: Path) -> None:
    """Write the files, and print both tables."""
    header = ["method", *(title for dataset in table.datasets for title in (dataset, "paper"))]
    rows = [
        [method, *(c for d in table.datasets for c in (_ours(table, d, method), f"{PAPER[method][d]:.2f}"))]
        for method in MEASURES
    ]
    notes = list(_notes(table))
    page = [markdown_table(header, rows), *notes]
    titles = ["method", *["ours", "paper"] * len(table.datasets)]
    write_text(folder / "table1.tex", latex_table(titles, rows, notes, table.datasets))
    print_table(header, rows)
    print(printable(notes[0]), end="\n\n")
    if table.scores:
        header = ["method", *table.scores]
        rows = [
            [method, *(_ours(table, dataset, method) for dataset in table.scores)] for method in EXPLAINING
        ]
        page += ["## What explains it", markdown_table(header, rows), EXPLAINING_NOTE]
        write_text(folder / "table1-explained.tex", latex_table(header, rows, [EXPLAINING_NOTE]))
        print_table(header, rows)
        print(EXPLAINING_NOTE)
        _plot(table, folder)
    write_text(folder / "table1.md", *page)
    write_csv(folder / "table1.csv", COLUMNS, _figures(table))
    write_csv(
        folder / "table1-splits.csv", ["dataset", "method", "start", "split", "accuracy"], _scores(table)
    )


def _ours(table: Table1, dataset: str, method: str) -> str:
    return str(table.accuracy(dataset, method) or "not measured")


def _notes(table: Table1) -> Iterator[str]:
    proposed = {dataset: scores["Proposed"] for dataset, scores in table.scores.items()}
    starts, splits = next((scores.shape for scores in proposed.values()), (0, 0))
    over = f", mean ± sd over {counted(starts, 'random start')} of EM × {counted(splits, 'seeded split')}"
    changed = f" Changed from the paper's settings: {', '.join(table.overrides)}." if table.overrides else ""
    yield f"Accuracy in %{over if proposed else ''}. The paper's figures are from arXiv:2501.07429.{changed}"
    if starts > 1:
        means = {dataset: 100 * scores.mean(axis=1) for dataset, scores in proposed.items()}
        ranges = (f"from {m.min():.2f} to {m.max():.2f} on {dataset}" for dataset, m in means.items())
        yield f"The start alone moves the proposed method's mean {', and '.join(ranges)}."
    yield from (f"{dataset} was not measured. {remedy}" for dataset, remedy in table.remedies.items())


def _figures(table: Table1) -> Iterator[list[str]]:
    for dataset in table.datasets:
        for method in METHODS if dataset in table.scores else MEASURES:
            ours = ["", "", ""]
            if accuracy := table.accuracy(dataset, method):
                ours = [f"{100 * x:.2f}" for x in (accuracy.mean, accuracy.sd, max(accuracy.splits))]
            yield [dataset, method, *ours, f"{PAPER[method][dataset]:.2f}" if method in PAPER else ""]


def _scores(table: Table1) -> Iterator[list[object]]:
    for dataset, methods in table.scores.items():
        for method, scores in methods.items():
            for (start, split), accuracy in np.ndenumerate(scores):
                yield [dataset, method, start if method in MEASURES else "", split, round(100 * accuracy, 4)]


def _plot(table: Table1, folder: Path) -> None:
    figure, axes = plots.panels(len(table.scores), list(METHODS))
    for panel, dataset in zip(axes, table.scores, strict=True):
        panel.sharex(axes[0])
        accuracies = (table.accuracy(dataset, method) for method in METHODS)
        plots.draw_splits(panel, dict(enumerate(filter(None, accuracies))))
        papers = [PAPER[method][dataset] for method in MEASURES]
        panel.plot(
            papers, range(len(papers)), "D", color=plots.ACCENT, mfc="none", mew=1.5, label="the paper"
        )
        panel.axhline(len(MEASURES) - 0.5, color="0.4", lw=0.8)
        panel.set(title=dataset, xlabel="accuracy (%)")
    plots.save(figure, folder, "table1")
