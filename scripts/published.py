"""What the recipes' tables share: their data sets, and where the tables go."""

import csv
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from gmmtex.config.files import load_config
from gmmtex.datasets.catalogue import CATALOGUE, folder_of
from gmmtex.datasets.collection import Collection
from gmmtex.errors import Unavailable
from gmmtex.report.tables import markdown_table, print_table, write_csv

FOLDER = Path("results/published/recipe")

TITLES = {"kth-tips": "KTH-TIPS", "uiuc": "UIUC", "fmd": "FMD", "ucmerced": "UC Merced"}
PHOTOGRAPHS = {"fmd": 30, "ucmerced": 20}
"""Sets that gmmtex cannot download, and how many images of each class are used."""


def read_set(name: str, classes: Sequence[str] | None = None) -> Collection:
    """A public set; or, for photographs, a seeded sample of the class folders in $GMMTEX_DATA/NAME."""
    is_public = name in CATALOGUE
    if not is_public and not folder_of(name).is_dir():
        raise Unavailable(f"{TITLES[name]} is missing.", f"Put its class folders in {folder_of(name)}.")
    dataset: dict[str, Any] = {"name": name} if is_public else {"path": folder_of(name), "groups": "none"}
    config = load_config({"dataset": dataset | {"classes": classes}})
    whole = config.dataset.read(config.demands(), -1)
    if is_public:
        return whole
    by_name = np.argsort([picture.name for picture in whole.pictures])
    members = (by_name[whole.labels[by_name] == label] for label in range(len(whole.classes)))
    drawn = [np.random.default_rng(0).permutation(own)[: PHOTOGRAPHS[name]] for own in members]
    return whole.take(np.sort(np.concatenate(drawn)))


def publish(name: str, caption: str, header: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    """Print a table, and write it as Markdown and CSV."""
    plain = [[str(cell).strip("*") for cell in row] for row in rows]
    print_table(header, plain)
    FOLDER.mkdir(parents=True, exist_ok=True)
    table = markdown_table(header, rows).replace(r"\*\*", "**")  # here they mean bold
    (FOLDER / f"{name}.md").write_text(f"{caption}\n\n{table}", encoding="utf-8")
    write_csv(FOLDER / f"{name}.csv", header, plain)


def replace_row(
    table: Path,
    caption: str,
    header: Sequence[str],
    new: Sequence[str],
    order: Sequence[tuple[str, str]] = (),
) -> None:
    """Print a row, and put it in a CSV file and its Markdown twin. Its first two cells name it."""
    print(*new, sep="\t", flush=True)
    earlier = list(csv.reader(table.read_text(encoding="utf-8").splitlines()))[1:] if table.exists() else []
    known = {(cells[0], cells[1]): cells for cells in (*earlier, new)}
    rows = [known[key] for key in order or known if key in known]
    write_csv(table, header, rows)
    table.with_suffix(".md").write_text(f"{caption}\n\n{markdown_table(header, rows)}", encoding="utf-8")
