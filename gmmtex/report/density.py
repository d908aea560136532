"""A density experiment's findings, as files."""

from pathlib import Path

from gmmtex.experiments.density.findings import Findings
from gmmtex.report.tables import markdown_table, write_csv, write_text


def write_findings(findings: Findings, folder: Path) -> None:
    write_text(folder / "summary.md", markdown_table(*findings.summary), findings.caption)
    for stem, (header, rows) in findings.tables.items():
        rounded = ([float(f"{c:.5g}") if isinstance(c, float) else c for c in row] for row in rows)
        write_csv(folder / f"{stem}.csv", header, rounded)
    for stem, figure in findings.figures.items():
        figure.savefig(folder / f"{stem}.png", dpi=90)
