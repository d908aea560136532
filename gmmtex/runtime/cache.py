"""Finished work, kept under a digest of everything it depends on."""

import logging
import os
import re
import threading
import time
import uuid
from collections import OrderedDict
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from platformdirs import user_cache_path

from gmmtex.arrays import Arrays
from gmmtex.errors import InputError
from gmmtex.runtime.array_files import DAMAGE, read_arrays, write_arrays
from gmmtex.runtime.fingerprint import fingerprint
from gmmtex.runtime.markers import DRAFT, opening_of
from gmmtex.runtime.storage import replacing

logger = logging.getLogger(__name__)

DEFAULT_GIGABYTES = 4.0
MEMORY_BYTES = 128 * 10**6
ABANDONED_SECONDS = 3600


@dataclass(frozen=True)
class Key:
    digest: str
    unreadable: str = ""
    """The part, if any, whose content has no digest. Its results are kept in memory only."""

    @classmethod
    def of(cls, part: object, name: str) -> Self:
        try:
            return cls(fingerprint(part))
        except Exception:  # a user's object can raise anything when asked for its state
            return cls(uuid.uuid4().hex, name)

    def add(self, *values: Any) -> Self:
        """The key of something that also depends on these values or keys."""
        unreadable = max(key.unreadable for key in (self, *values) if isinstance(key, Key))
        spelled = [value.digest if isinstance(value, Key) else value for value in values]
        return type(self)(fingerprint(self.digest, spelled), unreadable)


class CacheFolder:
    """The entries on disk. Other files in the folder are never touched."""

    def __init__(self) -> None:
        root = os.environ.get("GMMTEX_CACHE") or user_cache_path("gmmtex", appauthor=False)
        self.path = Path(root).expanduser() / "stages"
        gigabytes = os.environ.get("GMMTEX_CACHE_GB") or str(DEFAULT_GIGABYTES)
        if not re.fullmatch(r"\d*\.?\d+", gigabytes):
            raise InputError(f"GMMTEX_CACHE_GB is {gigabytes!r}. Give a number of gigabytes, such as 0.5.")
        self.bound = int(float(gigabytes) * 1e9)

    def entries(self) -> list[tuple[Path, int]]:
        """Each entry and its size, the longest unused first. Drafts count once they are abandoned."""
        return [(path, size) for path, size in self._named_as_entries() if _is_entry(path)]

    def _named_as_entries(self) -> list[tuple[Path, int]]:
        found = []
        for path in self.path.glob("*"):
            with suppress(OSError):  # another run removed it
                status = path.stat()
                abandoned = DRAFT.fullmatch(path.name) and time.time() - status.st_mtime > ABANDONED_SECONDS
                if abandoned or re.fullmatch(r"[0-9a-f]{64}\.npz", path.name):
                    found.append((status.st_mtime, path, status.st_size))
        return [(path, size) for _, path, size in sorted(found)]

    def trim(self, bound: int) -> int:
        """Remove the longest unused entries until the rest fit `bound`. Returns their size."""
        entries = self._named_as_entries()
        total = sum(size for _, size in entries)
        for path, size in entries:
            if total <= bound and bound:
                break
            if _is_entry(path):
                path.unlink(missing_ok=True)
            total -= size
        return total


def _is_entry(path: Path) -> bool:
    """An entry opens with its own key. Anybody may name a file by a digest."""
    try:
        return path.is_file() and bool(DRAFT.fullmatch(path.name) or path.stem.encode() in opening_of(path))
    except OSError:
        return False


class Cache:
    """Arrays by key: the latest in memory, and all on disk if there is a folder.

    A damaged or missing entry is a miss and a failed write is skipped, so the cache changes no result.
    Threads may share one. A copy that is sent to another process is off.
    """

    def __init__(self, folder: CacheFolder | None = None, memory_bytes: int = MEMORY_BYTES) -> None:
        self.folder, self._room = folder, memory_bytes
        self._recent: OrderedDict[Key, Arrays] = OrderedDict()
        self._on_disk: int | None = None
        self._is_writable = True
        self._named: set[str] = set()
        self._lock = threading.Lock()

    def __reduce__(self) -> tuple[Callable[[], Self], tuple[()]]:
        return self.off, ()

    @classmethod
    def of(cls, on_disk: bool) -> Self:
        return cls(CacheFolder() if on_disk else None)

    @classmethod
    def off(cls) -> Self:
        return cls(None, 0)

    def get(self, key: Key) -> Arrays | None:
        with self._lock:
            if key in self._recent:
                self._recent.move_to_end(key)
                return self._recent[key]
        if self.folder and not key.unreadable:
            with suppress(*DAMAGE):
                path = self.folder.path / f"{key.digest}.npz"
                arrays, owner = read_arrays(path)
                if owner == {"key": key.digest, "arrays": list(arrays)}:
                    with suppress(OSError):
                        os.utime(path)
                    return self._keep(key, arrays)
        return None

    def put(self, key: Key, arrays: Arrays) -> Arrays:
        if self.folder and key.unreadable:
            if key.unreadable not in self._named:
                self._named.add(key.unreadable)
                logger.warning("Your %s cannot be cached, as its state cannot be read.", key.unreadable)
        elif self.folder and self._is_writable and _size(arrays) < self.folder.bound:
            try:
                self._write(self.folder, key, arrays)
            except OSError as error:
                self._is_writable = False
                logger.warning(
                    "Going on without saving to the cache %s: %s.", self.folder.path, error.strerror
                )
        return self._keep(key, arrays)

    def remember(self, key: Key, compute: Callable[[], Arrays]) -> Arrays:
        found = self.get(key)
        return self.put(key, compute()) if found is None else found

    def _write(self, folder: CacheFolder, key: Key, arrays: Arrays) -> None:
        with replacing(folder.path / f"{key.digest}.npz") as draft:
            write_arrays(draft, arrays, {"key": key.digest, "arrays": list(arrays)})
            size = draft.stat().st_size
        with self._lock:
            self._on_disk = folder.trim(folder.bound) if self._on_disk is None else self._on_disk + size
            if self._on_disk > folder.bound:
                self._on_disk = folder.trim(int(0.8 * folder.bound))

    def _keep(self, key: Key, arrays: Arrays) -> Arrays:
        with self._lock:
            if key not in self._recent:
                self._recent[key] = arrays
                self._room -= _size(arrays)
            while self._room < 0:
                self._room += _size(self._recent.popitem(last=False)[1])
        return arrays


def _size(arrays: Arrays) -> int:
    return 1 + sum(array.nbytes for array in arrays.values())
