"""What `gmmtex show` says of output that has tables and no `results.json`."""

import csv
from pathlib import Path

from gmmtex.errors import InputError, listed
from gmmtex.limits import JSON_BYTES
from gmmtex.report.tables import print_table

TABLES = {
    "compare.csv": (
        ["variant", "mean", "sd", "difference", "low", "high", "p"],
        "In %. Differences are paired by split, and low to high is their 95% interval. compare.md says more.",
    ),
    "table1.csv": (
        ["dataset", "method", "mean", "sd", "best", "paper"],
        "Accuracy in %; empty where not measured. table1.md has the paper's layout and the method.",
    ),
}
"""The columns to show, and what they mean."""


def print_stored_tables(path: Path) -> None:
    """Print the comparison or Table 1 in a folder, or the one that a file is part of."""
    folder = path if path.is_dir() else path.parent
    names = [n for n in TABLES if (folder / n).is_file() and (path.is_dir() or path.stem == Path(n).stem)]
    if not names:
        below = sorted(
            {file.parent for name in ("results.json", *TABLES) for file in folder.glob(f"*/{name}")}
        )
        found = [folder] if (folder / "results.json").is_file() else below
        remedy = (
            f"Try {listed(found)}." if found else "Give the folder that a command wrote, or a model file."
        )
        raise InputError(f"{path} is no run, comparison, Table 1 or model. {remedy}")
    for name in names:
        columns, note = TABLES[name]
        rows = _rows(folder / name, columns[:3])
        columns = [column for column in columns if any(row.get(column) for row in rows)]
        print_table(columns, ([row.get(column) for column in columns] for row in rows))
        print(note)


def _rows(path: Path, needed: list[str]) -> list[dict[str, str]]:
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            rows = list(csv.DictReader(file)) if path.stat().st_size <= JSON_BYTES else []
    except (UnicodeError, csv.Error):
        rows = []
    if not rows or not set(needed) <= set(rows[0]) or any(None in row.values() for row in rows):
        raise InputError(f"{path} is damaged, or is not as gmmtex wrote it. Run the experiment again.")
    return rows
