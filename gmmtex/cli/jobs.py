"""From the shared options to the objects that do the work."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path

from gmmtex.cli.terminal import expendable_stdout
from gmmtex.report.tables import printable
from gmmtex.runtime.cache import Cache
from gmmtex.runtime.cluster import on_cluster
from gmmtex.runtime.storage import output_folder


def cache_for(no_cache: bool) -> Cache:
    return Cache.of(not no_cache)


def workers(scheduler: str | None) -> AbstractContextManager[None]:
    return on_cluster(scheduler) if scheduler else nullcontext()


@contextmanager
def job(out: Path | None, name: str, overwrite: bool, scheduler: str | None = None) -> Iterator[Path]:
    """A folder to write to, with the workers attached. Says at the end where the files are."""
    with expendable_stdout():
        with workers(scheduler), output_folder(out, name, overwrite=overwrite) as output:
            yield output.draft
            names = sorted(path.name for path in output.draft.iterdir())
        print(printable(f"Wrote {', '.join(names)} to {output.folder}"))
