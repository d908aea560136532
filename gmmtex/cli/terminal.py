"""Progress, notices and errors, all on standard error."""

import logging
import sys
from collections.abc import Iterable
from typing import Any

from gmmtex.report.tables import printable
from gmmtex.runtime.progress import watcher


class _Notices(logging.Handler):
    """Prints each message once, above any progress bar."""

    def __init__(self) -> None:
        super().__init__()
        self.said: set[str] = set()

    def emit(self, record: logging.LogRecord) -> None:
        from tqdm import tqdm

        message = ("Warning: " if record.levelno >= logging.WARNING else "") + printable(record.getMessage())
        if message not in self.said:
            self.said.add(message)
            tqdm.write(message, file=sys.stderr)


def _bar(items: Iterable[Any], total: int | None, label: str) -> Iterable[Any]:
    from tqdm import tqdm

    return tqdm(items, desc=label, total=total, leave=False, delay=0.5, unit=" steps")


def attach() -> None:
    """Show the package's notices from now on, and its progress if standard error is a terminal."""
    logger = logging.getLogger("gmmtex")
    logger.handlers = [_Notices()]
    logger.setLevel(logging.INFO)
    watcher.set(_bar if sys.stderr.isatty() else None)
    sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")  # type: ignore[union-attr]


def report_error(message: str) -> None:
    print(f"Error: {printable(message)}", file=sys.stderr)
