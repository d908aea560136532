"""What `gmmtex.run` and `gmmtex.compare` return: results that show themselves, in a notebook too."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from pydantic import Field

from gmmtex.errors import counted
from gmmtex.experiments.comparison import Variant
from gmmtex.experiments.results import Results
from gmmtex.report.comparison import note_on, table_of
from gmmtex.report.pages import render
from gmmtex.report.summary import basis, doubts, yardsticks
from gmmtex.report.tables import percent, percent_range

CLASSES_SHOWN = 30


class Run(Results):
    """The keys of `results.json` as attributes, such as `accuracy.mean`, `interval` and `classes`.

    Attributes
    ----------
    folder : Path or None
        Where the files were written.
    """

    folder: Path | None = Field(default=None, exclude=True)

    def __repr__(self) -> str:
        return f"<Run: {self._headline()}>"

    __str__ = __repr__

    def _repr_html_(self) -> str:
        weakest = sorted(self.classes.items(), key=lambda item: item[1].recall or 0)[:CLASSES_SHOWN]
        rows = [[name, percent(c.recall), percent(c.precision), c.images, c.groups] for name, c in weakest]
        rest = len(self.classes) - len(rows)
        return render(
            "notebook.html",
            headline=self._headline(),
            lead=[f"{basis(self)} {yardsticks(self)}", *doubts(self)],
            header=["class", "recall %", "precision %", "images", "specimens"],
            rows=rows,
            note=f"And {counted(rest, 'stronger class', 'stronger classes')}." if rest else "",
        )

    def _headline(self) -> str:
        return f"{percent(self.accuracy.mean)}% accuracy, 95% interval {percent_range(self.interval)}"


class Comparison(Mapping[str, Variant]):
    """The variants by label. Each has its `results`, and its `difference` from the variant `against`.

    Attributes
    ----------
    folder : Path or None
        Where the files were written.
    """

    def __init__(self, variants: Sequence[Variant], folder: Path | None) -> None:
        self._variants, self.folder = {variant.label: variant for variant in variants}, folder

    def __getitem__(self, label: str) -> Variant:
        return self._variants[label]

    def __iter__(self) -> Iterator[str]:
        return iter(self._variants)

    def __len__(self) -> int:
        return len(self._variants)

    def __repr__(self) -> str:
        header, rows = table_of(list(self.values()))
        widths = [max(map(len, column)) for column in zip(header, *rows, strict=True)]
        return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in (header, *rows))

    def _repr_html_(self) -> str:
        header, rows = table_of(variants := list(self.values()))
        return render("notebook.html", header=header, rows=rows, note=note_on(variants))
