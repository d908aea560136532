"""Tables for terminals, Markdown, spreadsheets and LaTeX. Text stays text in each."""

import csv
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TextIO

Rows = Iterable[Sequence[object]]

_LATEX = {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "±": r"$\pm$"}
_LATEX |= {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "\n": " "}
_LATEX |= {sign: "\\" + sign for sign in "&%$#_{}"}


def printable(text: object) -> str:
    """Text with control characters spelled out, so that a name cannot steer a terminal."""
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]", lambda c: ascii(c[0])[1:-1], str(text))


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


def stream_csv(stream: TextIO, header: Sequence[str], rows: Rows) -> None:
    """Rows as they come. Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    writer = csv.writer(stream, lineterminator="\n")
    writer.writerow(header)
    for row in rows:
        writer.writerow(re.sub(r"^(?=\s*[=+\-@]|[\t\r])", "'", c) if isinstance(c, str) else c for c in row)


def write_csv(path: Path, header: Sequence[str], rows: Rows) -> None:
    with path.open("w", encoding="utf-8", errors="backslashreplace", newline="") as stream:
        stream_csv(stream, header, rows)


def markdown_table(header: Sequence[str], rows: Rows) -> str:
    def line(cells: Sequence[object]) -> str:
        escaped = (re.sub(r"([\\|<>*\[\]])", r"\\\1", " ".join(str(cell).split())) for cell in cells)
        return f"| {' | '.join(escaped)} |\n"

    return line(header) + "|---" * len(header) + "|\n" + "".join(map(line, rows))


def latex_table(header: Sequence[str], rows: Rows) -> str:
    def line(cells: Sequence[object]) -> str:
        return " & ".join(str(cell).translate(str.maketrans(_LATEX)) for cell in cells) + " \\\\\n"

    body = f"\\hline\n{line(header)}\\hline\n{''.join(map(line, rows))}\\hline\n"
    return f"\\begin{{tabular}}{{{'l' * len(header)}}}\n{body}\\end{{tabular}}\n"
