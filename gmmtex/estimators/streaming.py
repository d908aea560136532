"""Maps of many images, one after another, in memory that does not grow with their number."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import groupby
from typing import TypeVar

from gmmtex.images.pictures import Demands, Picture, Source, reasons_of, survey
from gmmtex.runtime.parallel import run_tasks, thread_count

LARGE_PIXELS = 10**6
TILE_THREADS = 2
"""At most so many tiles of a large image are in memory at once."""

Result = TypeVar("Result")


def pictures_of(named: Sequence[tuple[str, Source]], demands: Demands) -> Iterator[Picture]:
    """A picture for each of an estimator's images, or for each page of a lone stack."""
    return usable_pictures(named, demands.aligned_with(named), {})


def usable_pictures(
    named: Iterable[tuple[str, Source]], demands: Demands, skipped: dict[str, str]
) -> Iterator[Picture]:
    """Each usable image or page, read when it is asked for. The others' reasons are added to `skipped`."""
    for source in named:
        found = survey([source], demands, n_jobs=1)
        skipped.update(reasons_of(found.unusable))
        yield from found.pictures


def for_each(
    function: Callable[[Picture, int], Result], pictures: Iterable[Picture], n_jobs: int | None
) -> Iterator[Result]:
    """`function(picture, threads for its tiles)`, in order. Small images run together, large ones alone."""
    for is_large, run in groupby(
        pictures, lambda picture: picture.shape[0] * picture.shape[1] > LARGE_PIXELS
    ):
        if is_large:
            yield from (function(picture, min(thread_count(n_jobs), TILE_THREADS)) for picture in run)
        else:
            yield from run_tasks(partial(_on_one_thread, function), run, n_jobs=n_jobs)


def _on_one_thread(function: Callable[[Picture, int], Result], picture: Picture) -> Result:
    return function(picture, 1)
