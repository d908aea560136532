import os
import pickle

import numpy as np
import pytest

from gmmtex.errors import InputError
from gmmtex.runtime.cache import Cache, CacheFolder, Key


def key_of(value):
    return Key.of(value, "value")


def on_disk():
    return Cache(CacheFolder(), memory_bytes=0)


def test_any_flipped_byte_gives_a_miss_or_the_right_arrays():
    arrays, key = {"a": np.arange(5.0), "b": np.eye(2)}, key_of("entry")
    on_disk().put(key, arrays)
    [(path, size)] = CacheFolder().entries()
    content, misses = path.read_bytes(), 0
    for position in range(size):
        path.write_bytes(content[:position] + bytes([content[position] ^ 0x11]) + content[position + 1 :])
        found = on_disk().get(key)
        misses += found is None
        np.testing.assert_equal(found or arrays, arrays)
    assert misses > size / 2


def test_a_copy_for_another_process_holds_and_writes_nothing():
    cache = Cache(CacheFolder())
    cache.put(key_of(0), {"a": np.zeros(3)})
    copy = pickle.loads(pickle.dumps(cache))
    copy.put(key_of(1), {"a": np.ones(3)})
    assert copy.get(key_of(0)) is None
    assert len(CacheFolder().entries()) == 1


def test_the_longest_unused_entries_go_when_the_bound_is_passed(monkeypatch):
    monkeypatch.setenv("GMMTEX_CACHE_GB", "0.001")
    cache = on_disk()
    for number in range(30):
        cache.put(key_of(number), {"a": np.zeros(10_000)})
        assert sum(size for _, size in CacheFolder().entries()) <= 1e6
    assert cache.get(key_of(29))
    assert not cache.get(key_of(0))
    monkeypatch.setenv("GMMTEX_CACHE_GB", "lots")
    with pytest.raises(InputError, match="GMMTEX_CACHE_GB"):
        CacheFolder()


def test_clearing_removes_entries_and_nothing_else(cli):
    on_disk().put(key_of(0), {"a": np.zeros(1)})
    mine = [CacheFolder().path / name for name in ("mine.npz", "thesis.partial", f"{key_of(1)}.npz")]
    for path in mine:
        path.write_text("mine")
        os.utime(path, (0, 0))
    assert "1 entries" in cli("cache").out
    assert "0 entries" in cli("cache", "clear").out
    assert all(path.exists() for path in mine)
