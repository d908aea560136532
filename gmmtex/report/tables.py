"""Tables for terminals, Markdown, spreadsheets and LaTeX. Text stays text in each."""

import csv
import math
import re
from collections.abc import Callable, Iterable, Sequence
from itertools import chain
from pathlib import Path
from typing import TextIO

Rows = Iterable[Sequence[object]]

_LATEX = {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "±": r"$\pm$"}
_LATEX |= {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "\n": " "}
_LATEX |= {"*": "{*}", "−": "$-$", "–": "--"}
_LATEX |= {sign: "\\" + sign for sign in "&%$#_{}"}


def printable(text: object) -> str:
    """Text with control characters spelled out, so that a name cannot steer a terminal."""
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]", lambda c: ascii(c[0])[1:-1], str(text))


def shown_confidence(confidence: float) -> float:
    """To four places, and never 1, which no held-out images could show."""
    return min(round(float(confidence), 4), 0.9999)


def percent(share: float | None) -> str:
    """To one place, or a dash for none. Only a whole is 100.0."""
    if share is None:
        return "–"
    return f"{min(100 * share, 99.9) if share < 1 else 100 * share:.1f}"


def percent_range(interval: Sequence[float] | None) -> str:
    """Rounded outwards, so that it holds its figure however that is rounded."""
    if not interval:
        return ""
    return (
        f"{math.floor(1000 * interval[0] + 1e-6) / 10:.1f} to {math.ceil(1000 * interval[1] - 1e-6) / 10:.1f}"
    )


def print_table(header: Sequence[str], rows: Rows) -> None:
    """Aligned columns on standard output."""
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for title in header:
        table.add_column(Text(printable(title)), overflow="fold")
    for row in rows:
        table.add_row(*(Text(printable(cell)) for cell in row))
    console = Console()
    (console if console.is_terminal else Console(width=10_000)).print(table)


def csv_writer(stream: TextIO) -> Callable[[Sequence[object]], object]:
    """Writes one row. Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    writer = csv.writer(stream, lineterminator="\n")
    return lambda row: writer.writerow(
        re.sub(r"^(?=\s*[=+\-@]|[\t\r])", "'", cell) if isinstance(cell, str) else cell for cell in row
    )


def write_csv(path: Path, header: Sequence[str], rows: Rows) -> None:
    with path.open("w", encoding="utf-8", errors="backslashreplace", newline="") as stream:
        write = csv_writer(stream)
        for row in chain([header], rows):
            write(row)


def markdown_table(header: Sequence[str], rows: Rows) -> str:
    def line(cells: Sequence[object]) -> str:
        escaped = (re.sub(r"([\\|<>*\[\]])", r"\\\1", " ".join(str(cell).split())) for cell in cells)
        return f"| {' | '.join(escaped)} |\n"

    return line(header) + "|---" * len(header) + "|\n" + "".join(map(line, rows))


def latex_table(
    header: Sequence[str], rows: Rows, notes: Sequence[str] = (), spans: Sequence[str] = ()
) -> str:
    """A `tabular` for booktabs, with the notes as comments. Each of `spans` heads two columns."""

    def escaped(cell: object) -> str:
        return printable(cell).translate(str.maketrans(_LATEX))

    def line(cells: Iterable[str]) -> str:
        return " & ".join(cells) + r" \\"

    lines = [f"% {' '.join(printable(note).split())}" for note in (r"Needs \usepackage{booktabs}.", *notes)]
    lines += [rf"\begin{{tabular}}{{l{'r' * (len(header) - 1)}}}", r"\toprule"]
    if spans:
        lines.append(line(["", *(rf"\multicolumn{{2}}{{c}}{{{escaped(span)}}}" for span in spans)]))
        lines.append(" ".join(rf"\cmidrule(lr){{{2 * i + 2}-{2 * i + 3}}}" for i in range(len(spans))))
    lines += [line(map(escaped, header)), r"\midrule", *(line(map(escaped, row)) for row in rows)]
    return "\n".join([*lines, r"\bottomrule", r"\end{tabular}", ""])


def write_text(path: Path, *paragraphs: str) -> None:
    text = "\n".join(paragraph.rstrip("\n") + "\n" for paragraph in paragraphs)
    path.write_text(text, encoding="utf-8", errors="backslashreplace")
