"""What an experiment hands back, and how it is written to a folder."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from gmmtex.report.tables import markdown_table, write_csv

Table = tuple[Sequence[str], Sequence[Sequence[object]]]
"""A header and its rows."""


@dataclass(frozen=True)
class Findings:
    """A summary for people with its caption, and tables and figures by the stems of their files."""

    summary: Table
    caption: str
    tables: dict[str, Table]
    figures: dict[str, Figure]

    def write(self, folder: Path) -> None:
        (folder / "summary.md").write_text(f"{markdown_table(*self.summary)}\n{self.caption}\n", "utf-8")
        for stem, (header, rows) in self.tables.items():
            rounded = ([float(f"{c:.5g}") if isinstance(c, float) else c for c in row] for row in rows)
            write_csv(folder / f"{stem}.csv", header, rounded)
        for stem, figure in self.figures.items():
            figure.savefig(folder / f"{stem}.png", dpi=90)


def mean_and_sd(values: ArrayLike, digits: int = 3) -> str:
    runs = np.asarray(values)
    mean = f"{runs.mean():.{digits}f}"
    return f"{mean} ± {runs.std(ddof=1):.{digits}f}" if len(runs) > 1 else mean
