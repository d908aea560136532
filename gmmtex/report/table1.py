"""Table 1 as Markdown, CSV, LaTeX and a plot."""

from pathlib import Path

from gmmtex.experiments.table1 import CONFIGS, METHODS, PAPER, Table1
from gmmtex.report import plots
from gmmtex.report.tables import latex_table, markdown_table, print_table, write_csv

COLUMNS = ["dataset", "method", "mean", "sd", "best", "paper"]
NOTE = "Accuracy in % over seeded splits by image. `paper` is from Table 1 of arXiv:2501.07429."


def write_table1(table: Table1, folder: Path) -> None:
    """Write the four files, and print the table."""
    rows = _rows(table)
    write_csv(folder / "table1.csv", COLUMNS, rows)
    marked = [[dataset, method, mean or "not measured", *rest] for dataset, method, mean, *rest in rows]
    notes = [NOTE, *(f"{dataset} was not measured. {remedy}" for dataset, remedy in table.remedies.items())]
    (folder / "table1.md").write_text(
        "\n".join([markdown_table(COLUMNS, marked), *(f"{n}\n" for n in notes)]), "utf-8"
    )
    (folder / "table1.tex").write_text(latex_table(COLUMNS, marked), encoding="utf-8")
    _plot(table, folder / "table1.png")
    print_table(COLUMNS, marked)


def _rows(table: Table1) -> list[list[str]]:
    rows = []
    for dataset in CONFIGS:
        for method in METHODS if dataset in table.accuracies else PAPER:
            accuracy = table.accuracies.get(dataset, {}).get(method)
            ours = (
                [f"{100 * x:.2f}" for x in (accuracy.mean, accuracy.sd, max(accuracy.splits))]
                if accuracy
                else []
            )
            paper = f"{PAPER[method][dataset]:.2f}" if method in PAPER else ""
            rows.append([dataset, method, *(ours or ["", "", ""]), paper])
    return rows


def _plot(table: Table1, path: Path) -> None:
    figure, axes = plots.panels(len(CONFIGS), list(METHODS))
    for panel, dataset in zip(axes, CONFIGS, strict=True):
        measured = table.accuracies.get(dataset, {})
        plots.draw_splits(panel, dict(enumerate(measured.values())))
        papers, rows = (
            [figures[dataset] for figures in PAPER.values()],
            [list(METHODS).index(m) for m in PAPER],
        )
        panel.plot(papers, rows, "D", color=plots.ACCENT, mfc="none", mew=1.5, label="the paper")
        panel.set(title=dataset if measured else f"{dataset} (not measured)", xlabel="accuracy (%)")
        panel.sharex(axes[0])
    plots.save(figure, path)
