"""Progress, notices and errors, all on standard error."""

import logging
import os
import signal
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, redirect_stdout, suppress
from typing import Any, TextIO, cast

from gmmtex.report.tables import printable
from gmmtex.runtime.progress import watcher

LOG_SECONDS = 10.0


class _Expendable:
    """A stream that falls silent when its reader has gone, so that the work goes on."""

    def __init__(self, stream: TextIO) -> None:
        self.stream = stream

    def write(self, text: str) -> int:
        try:
            self.stream.write(text)
            self.stream.flush()
        except OSError:
            with open(os.devnull, "w") as nowhere:  # noqa: PTH123
                os.dup2(nowhere.fileno(), self.stream.fileno())
        return len(text)

    def flush(self) -> None:
        self.write("")

    def __getattr__(self, name: str) -> Any:
        return getattr(self.stream, name)


@contextmanager
def expendable_stdout() -> Iterator[None]:
    """For a command whose product is its files, and not what it prints."""
    with redirect_stdout(cast(TextIO, _Expendable(sys.stdout))):
        yield


def flush_stdout() -> None:
    """A reader that has had enough, as `head` does, is no fault. A full disk is."""
    try:
        sys.stdout.flush()
    except OSError as error:
        _Expendable(sys.stdout).flush()
        if not isinstance(error, BrokenPipeError):
            raise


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


class _LogLines:
    """For a pipe or a log file, where a bar would be noise: a line now and then, whatever the step."""

    def __init__(self) -> None:
        self.last = time.monotonic()

    def __call__(self, items: Iterable[Any], total: int | None, label: str) -> Iterator[Any]:
        for done, item in enumerate(items, 1):
            yield item
            if time.monotonic() - self.last > LOG_SECONDS and done != total:
                self.last = time.monotonic()
                print(f"{label}: {f'{done / total:.0%}' if total else f'{done:,} so far'}", file=sys.stderr)


def attach() -> None:
    """Show the package's notices and progress from now on."""
    with suppress(AttributeError, ValueError):  # Windows has no such signal, and a thread cannot set it
        signal.signal(signal.SIGHUP, signal.SIG_IGN)
    for name in "stdout", "stderr":
        if getattr(sys, name) is None:  # closed before the start
            setattr(sys, name, open(os.devnull, "w"))  # noqa: PTH123, SIM115
    if not isinstance(sys.stderr, _Expendable):
        sys.stderr = cast(TextIO, _Expendable(sys.stderr))
    logger = logging.getLogger("gmmtex")
    logger.handlers = [_Notices()]
    logger.setLevel(logging.INFO)
    watcher.set(_bar if sys.stderr.isatty() else _LogLines())
    sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")  # type: ignore[union-attr]


def report_error(message: str) -> None:
    print(f"Error: {printable(message)}", file=sys.stderr)
