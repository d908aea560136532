"""Maps of many images, one after another, in memory that does not grow with their number."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import chain, groupby, islice
from typing import Literal, TypeVar

from gmmtex.images.pictures import Demands, Picture, Source, reasons_of, survey
from gmmtex.runtime.parallel import run_tasks, thread_count

SMALL_PIXELS, LARGE_PIXELS = 10**6, 6 * 10**6
TILE_THREADS = 2
"""Of images that are not small, at most so many tiles are in memory at once."""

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
    """`function(picture, threads for its tiles)`, in order.

    Small images run together, and large ones alone. Those between have too few tiles to share out, and run
    a few at a time.
    """
    few = min(thread_count(n_jobs), TILE_THREADS)
    for size, run in groupby(pictures, size_class):
        first = list(islice(run, 2 if size == "medium" else 0))
        own = chain(first, run)  # noqa: B031 - it goes on where it stopped
        if size == "large" or len(first) == 1:
            yield from (function(picture, few) for picture in own)
        else:
            yield from run_tasks(partial(_on_one_thread, function), own, n_jobs=few if first else n_jobs)


def size_class(picture: Picture) -> Literal["small", "medium", "large"]:
    pixels = picture.shape[0] * picture.shape[1]
    return "small" if pixels <= SMALL_PIXELS else "medium" if pixels <= LARGE_PIXELS else "large"


def _on_one_thread(function: Callable[[Picture, int], Result], picture: Picture) -> Result:
    return function(picture, 1)
