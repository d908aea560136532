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
    columns, write, count = [*header, "skipped"] if with_reasons else header, csv_writer(stream), 0
    if not as_json:
        write(columns)
    for rows in batches:
        for row in rows:
            cells = (
                [row.path, *[None] * (len(header) - 1), row.reason]
                if isinstance(row, Skipped)
                else [*row, None]
            )
            if as_json:
                print(json.dumps(dict(zip(columns, cells, strict=False))), file=stream)
            else:
                write(
                    [str(cell).lower() if isinstance(cell, bool) else cell for cell in cells[: len(columns)]]
                )
            count += 1
        stream.flush()
    return count
