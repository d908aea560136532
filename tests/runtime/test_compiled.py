import importlib
import os
import pickle
import subprocess
import sys
import time
from functools import partial
from pathlib import Path

import numba
import pytest

import gmmtex
from gmmtex.runtime import compiled, kernel_cache
from gmmtex.runtime.rehearsal import rehearsing

CALLER = """
from gmmtex.callee import value
from gmmtex.plain import OFFSET
from gmmtex.runtime.compiled import kernel
@kernel
def call(): return value() + OFFSET
"""
CALLEE = "from gmmtex.runtime.compiled import inlined\n@inlined\ndef value(): return {}"


@pytest.fixture
def kernels(tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    yield tmp_path / "gmmtex-kernels"
    monkeypatch.undo()
    numba.config.reload_config()


@pytest.fixture
def call(tmp_path, monkeypatch, kernels):
    """Imports a kernel afresh, from a new folder, and gives its result and whether it was compiled."""
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    package = list(gmmtex.__path__)

    def run(value=1, plain="OFFSET = 0"):
        (folder := tmp_path / f"tree{len(list(tmp_path.iterdir()))}").mkdir()
        for name, source in {"caller": CALLER, "callee": CALLEE.format(value), "plain": plain}.items():
            (folder / f"{name}.py").write_text(source)
            monkeypatch.delitem(sys.modules, f"gmmtex.{name}", raising=False)
        monkeypatch.setattr(gmmtex, "__path__", [str(folder), *package])
        kernel_cache._source.cache_clear()
        kernel_cache._source_digest.cache_clear()
        kernel = importlib.import_module("gmmtex.caller").call
        assert pickle.loads(pickle.dumps(kernel)) is kernel
        return kernel(), bool(kernel.stats.cache_misses)

    return run


def test_a_kernel_compiles_again_only_when_what_it_is_made_from_changes(call):
    assert call() == (1, True)
    assert call() == (1, False)
    assert call(value=22) == (22, True)
    assert call(plain="OFFSET = 5") == (6, True)
    assert call(plain="OFFSET = 0  # a module without compiled code") == (1, False)


@pytest.mark.parametrize(
    "damage", [lambda _: b"", lambda b: b[:-900], lambda b: b[:900] + bytes(99) + b[999:]]
)
def test_a_damaged_file_is_a_miss_and_is_replaced(call, kernels, damage):
    call()
    [stored] = kernels.glob("*/*")
    stored.write_bytes(damage(stored.read_bytes()))
    assert [call(), call()] == [(1, True), (1, False)]


def test_a_failed_save_never_leaves_old_code_in_force(call, kernels, monkeypatch):
    def fill_disk(path, data):
        path.touch()
        raise OSError(28, "No space left on device")

    call()
    with monkeypatch.context() as full:
        full.setattr(Path, "write_bytes", fill_disk)
        assert call(value=22) == (22, True)
    assert len(list(kernels.glob("*/*"))) == 1
    assert call(value=22) == (22, True)


def test_the_longest_unused_folders_go_and_no_others(call, kernels, monkeypatch):
    monkeypatch.setattr(kernel_cache, "KEPT_FOLDERS", 2)
    (kernels / "notes").mkdir(parents=True)
    call(1), call(2)
    for folder in kernels.iterdir():
        os.utime(folder, (0, 0))
    call(1), call(3)
    assert len(list(kernels.iterdir())) == 3
    assert (kernels / "notes").exists()
    assert [call(1), call(2)] == [(1, False), (2, True)]


def test_compiling_is_announced_once(call, caplog):
    compiled._announce.cache_clear()
    with caplog.at_level("INFO", "gmmtex"):
        call(1), call(2)
    assert caplog.text.count("Compiling") == 1


def test_a_users_own_cached_function_is_stored_as_numba_stores_it(call, kernels, tmp_path):
    call()
    assert numba.njit(cache=True)(lambda: 7)() == 7
    assert len(list(tmp_path.glob("runtime_*/*lambda*.nb[ic]"))) == 2
    assert len(list(kernels.glob("*/*"))) == 1


def test_rehearsals_start_only_when_something_must_be_compiled(call, tmp_path):
    call()
    for value, expected in (1, False), (2, True):
        compiled._announce.cache_clear()
        with rehearsing([partial(os.mkdir, tmp_path / "rehearsed")], processes=1):
            call(value)
            for _ in range(600 if expected else 5):
                if not (tmp_path / "rehearsed").exists():
                    time.sleep(0.05)
        assert (tmp_path / "rehearsed").exists() == expected


def test_kernels_are_right_on_a_processor_without_wide_vectors():
    program = """
import numpy as np, gmmtex
pairs = np.load("tests/data/kth-pairs.npz")
a, b = (gmmtex.Mixtures(*(pairs[f"{k}_{s}"] for k in ("weights", "means", "covariances"))) for s in "ab")
np.testing.assert_allclose(gmmtex.pairwise(a, b, order="sorted").diagonal(), pairs["distances"], rtol=1e-6)
from tests.geometry.test_distance import SPECTRA, known_pairs, squared_distances
*pairs, expected = known_pairs(SPECTRA["one tiny"], 5)
np.testing.assert_allclose(squared_distances(*pairs), expected, rtol=1e-6)
"""
    generic = os.environ | {"NUMBA_CPU_NAME": "generic"}
    subprocess.run([sys.executable, "-c", program], env=generic, cwd=Path(__file__).parents[2], check=True)
