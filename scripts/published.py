"""What the default recipe's tables share: the sets it was tuned on, and where the tables go."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from gmmtex.datasets.catalogue import CATALOGUE
from gmmtex.report.tables import markdown_table, print_table, write_csv

FOLDER = Path("results/published/recipe")

TUNING_SETS: dict[str, dict[str, Any]] = {
    "KTH-TIPS": {"dataset.name": "kth-tips"},
    "Odd UIUC": {"dataset.name": "uiuc", "dataset.classes": CATALOGUE["uiuc"].classes[::2]},
}


def publish(name: str, caption: str, header: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    """Print a table, and write it as Markdown and CSV."""
    print_table(header, rows)
    FOLDER.mkdir(parents=True, exist_ok=True)
    (FOLDER / f"{name}.md").write_text(f"{caption}\n\n{markdown_table(header, rows)}", encoding="utf-8")
    write_csv(FOLDER / f"{name}.csv", header, rows)
