"""The docs' examples run, their links lead somewhere, and the reference is complete."""

import csv
import re
import shlex
from pathlib import Path

import pytest
from typer.main import get_command

from gmmtex.cli.main import app
from gmmtex.config.parts import SLOTS
from gmmtex.config.schema import Config
from gmmtex.config.yaml_text import parse_yaml
from gmmtex.datasets.dataset import Dataset
from gmmtex.datasets.splits import Splits

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def examples(page):
    """Blocks marked `console` need a network, a data set or minutes, and are left out."""
    return re.findall(r"^```(python|sh|yaml)\n(.*?)^```", page.read_text(encoding="utf-8"), re.S | re.M)


@pytest.mark.parametrize("page", list(filter(examples, PAGES)), ids=lambda page: page.name)
def test_examples_run(page, cli):
    namespace = {"__name__": "example"}
    for language, text in examples(page):
        if "torch" in text:
            pytest.importorskip("torch")
        if language == "python":
            exec(compile(text, page.name, "exec"), namespace)
        elif language == "yaml":
            assert Config.parse(parse_yaml(text))
        else:
            for program, *arguments in (shlex.split(line, comments=True) for line in text.splitlines()):
                assert program == "gmmtex"
                cli(*arguments)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files_and_headings(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8").lower(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", heading).replace(" ", "-") for heading in headings]


def test_the_reference_names_every_command_option_part_and_setting():
    reference = (ROOT / "docs/reference.md").read_text(encoding="utf-8")
    commands = get_command(app).commands
    options = {name for c in commands.values() for p in c.params for name in p.opts if name.startswith("--")}
    parts = {name: part for slot in SLOTS.values() for name, part in slot.table.items()}
    settings = {field for part in (*parts.values(), Dataset, Splits) for field in part.model_fields}
    assert not {name for name in (*commands, *options) if name not in reference}
    assert not {name for name in (*parts, *settings) if f"`{name}`" not in reference}


def published(name):
    with (ROOT / "results/published" / name).open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_the_readmes_headlines_are_the_published_figures():
    section = (ROOT / "README.md").read_text(encoding="utf-8").split("## Headlines")[1].split("\n## ")[0]
    records, segmentation, flaws, speed = (
        [[cell.strip() for cell in line.strip("|").split("|")] for line in table.splitlines()[2:]]
        for table in re.findall(r"(?:^\|.*\n)+", section, re.M)
    )
    with_five = {
        row["Set"]: row for row in published("recipe/records.csv") if row["Training images per class"] == "5"
    }
    for name, *figures in records:
        means = {column: cell.split(" ±")[0] for column, cell in with_five[name].items()}
        best = max((mean for column, mean in means.items() if column.startswith("DINOv2")), key=float)
        assert figures == [means["default"], means["pretrained"], best]
    for rows, file, column, peers in (
        (segmentation, "segmentation.csv", "mean IoU %", ["dinov2", "forest"]),
        (flaws, "flaws.csv", "image AUROC %", ["anomalydino"]),
    ):
        means = {(row["set"], row["method"]): row[column].split(" ±")[0] for row in published(file)}
        for name, *figures in rows:
            assert figures == [means[name, method] for method in ("default", "pretrained", *peers)]
    races = [[row["Work"], row["Against"], row["Ratio"]] for row in published("bench.csv")]
    assert all(row in races for row in speed)
