"""Getting a public set's missing classes, from its site, a second source, or archives fetched by hand."""

import logging
import tempfile
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

from gmmtex.datasets.archives import unpack
from gmmtex.datasets.catalogue import CATALOGUE, Archive, Remote, folder_of
from gmmtex.errors import InputError, Unavailable, listed
from gmmtex.limits import ARCHIVE_BYTES
from gmmtex.runtime.offline import is_offline
from gmmtex.runtime.progress import tracked

logger = logging.getLogger(__name__)

PATIENCE_SECONDS = 15
RETRIES = 2
CONNECTIONS = 8


def provide(name: str, classes: Sequence[str] | None = None) -> Path:
    """The set's folder, once it has `classes` (default: all). Only the archives needed are downloaded."""
    public, root = CATALOGUE[name], folder_of(name)

    def missing() -> list[str]:
        return [c for c in classes or public.classes if not (root / c).is_dir()]

    def needed() -> list[Archive]:
        return [archive for archive in public.archives if set(archive.classes) & set(missing())]

    def unavailable(reason: str) -> Unavailable:
        addresses = " and ".join(archive.url for archive in needed())
        return Unavailable(
            f"{public.title} lacks the classes {listed(missing())} in {root}: {reason}.",
            f"Fetch {addresses} by hand, then run `gmmtex download {name} --from FILE`.",
        )

    if missing() and is_offline():
        raise unavailable("GMMTEX_OFFLINE is set, so nothing is downloaded")
    try:
        for archive in public.archives:
            if archive in needed():
                logger.info("Downloading %s of %s (%s).", archive.name, public.title, public.credit)
                with _scratch_in(root) as scratch:
                    unpack(_fetch(archive, scratch), public.classes, root)
        fault = "its archives do not hold them"
    except (InputError, OSError) as error:
        fault = str(error).rstrip(".")
    if missing() and public.mirror:
        logger.warning("%s. Changing to the second source, %s.", fault, public.mirror.url)
        try:
            for lacking in tracked(missing(), len(missing()), "classes"):
                _fetch_class(public.mirror.images_of(lacking), root / lacking)
        except (InputError, OSError) as error:
            fault += f". From the second source, {str(error).rstrip('.')}"
    if missing():
        raise unavailable(fault)
    return root


@contextmanager
def _scratch_in(root: Path) -> Iterator[Path]:
    root.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".downloading-", dir=root) as scratch:
        yield Path(scratch)


def _fetch_class(images: Sequence[Remote], folder: Path) -> None:
    with _scratch_in(folder.parent) as scratch, ThreadPoolExecutor(CONNECTIONS) as pool:
        (draft := scratch / folder.name).mkdir()
        list(pool.map(partial(_fetch, folder=draft, is_quiet=True), images))
        with suppress(OSError):  # a run beside this one was quicker
            draft.rename(folder)


def _fetch(remote: Remote, folder: Path, *, is_quiet: bool = False) -> Path:
    import pooch
    import requests
    from tqdm import tqdm

    class BoundedBar(tqdm):  # type: ignore[type-arg]
        received = 0

        def update(self, n: float = 1) -> None:
            self.received += int(n)
            if max(self.received, self.total or 0) > 2 * ARCHIVE_BYTES:  # pooch counts a download twice
                raise OSError(f"{remote.url} sends more than {ARCHIVE_BYTES // 10**9} GB")
            super().update(n)

    pooch.get_logger().setLevel(logging.WARNING)
    registry, urls = {remote.name: remote.checksum}, {remote.name: remote.url}
    store = pooch.create(folder, "", registry=registry, urls=urls, retry_if_failed=RETRIES)
    bar = BoundedBar(
        total=1, desc=remote.name, unit="B", unit_scale=True, leave=False, disable=is_quiet or None
    )
    with bar:
        downloader = pooch.HTTPDownloader(bar, chunk_size=1 << 16, timeout=PATIENCE_SECONDS)
        try:
            return Path(store.fetch(remote.name, downloader=downloader))
        except requests.HTTPError as error:
            fault = f"the server answered with error {error.response.status_code}"
        except requests.exceptions.ChunkedEncodingError:
            fault = "the transfer was cut short"
        except requests.RequestException:
            fault = "the server cannot be reached, or stopped answering"
        except ValueError:
            fault = "it arrived whole, but with the wrong checksum, so it is another file or an error page"
    raise InputError(f"{remote.name} failed {RETRIES + 1} times; {fault}")


def install(name: str, file: Path) -> list[str]:
    """Unpack an archive of the set that was fetched by hand. Returns the classes it held."""
    import pooch

    public = CATALOGUE[name]
    found = unpack(file, public.classes, folder_of(name))
    if not found:
        raise InputError(f"{file} holds no class folder of {public.title}, such as {public.classes[0]}.")
    checksums = [archive.checksum for archive in public.archives]
    algorithm = checksums[0].split(":")[0]
    if f"{algorithm}:{pooch.file_hash(file, algorithm)}" not in checksums:
        logger.warning("%s has no checksum known for %s. Results may differ from ours.", file, public.title)
    return found
