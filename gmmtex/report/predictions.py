"""The table that `predict` writes for any task, as CSV or as lines of JSON."""

import json
from collections.abc import Iterable, Sequence
from typing import NamedTuple, TextIO

from gmmtex.report.tables import Rows, csv_writer


class Skipped(NamedTuple):
    """The row of a file that could not be used."""

    path: str
    reason: str


def stream_predictions(
    stream: TextIO, header: Sequence[str], batches: Iterable[Rows], *, as_json: bool, with_reasons: bool
) -> int:
    """Write the rows as they come, and return their number. `with_reasons` adds the column `skipped`."""
    (first, *others), last = header, ["skipped"] if with_reasons else []
    # A segmenter's columns are its classes, and one of those may well be a path.
    columns = [first, *(f"class_{name}" if name in (first, *last) else name for name in others), *last]
    write, count = csv_writer(stream), 0
    if not as_json:
        write(columns)
    for rows in batches:
        for row in rows:
            cells = [*row, *[None] * len(last)]
            if isinstance(row, Skipped):
                cells = [row.path, *[None] * len(others), row.reason]
            if as_json:
                print(json.dumps(dict(zip(columns, cells, strict=True))), file=stream)
            else:
                write([str(cell).lower() if isinstance(cell, bool) else cell for cell in cells])
            count += 1
        stream.flush()
    return count
