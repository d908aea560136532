"""What the commands share for the tasks that give maps."""

from collections.abc import Callable, Iterable
from pathlib import Path

from gmmtex.estimators.streaming import usable_pictures
from gmmtex.images.pictures import Demands, Picture
from gmmtex.report.predictions import Skipped
from gmmtex.report.tables import Rows


def rows_with_skipped(
    rows_of: Callable[[Iterable[Picture]], Rows], demands: Demands, named: Iterable[tuple[str, Path]]
) -> Rows:
    """The pictures' rows, and then one for each file that could not be used."""
    skipped: dict[str, str] = {}
    yield from rows_of(usable_pictures(named, demands, skipped))
    yield from (Skipped(*pair) for pair in skipped.items())
