"""Real processes that are killed, starved or run side by side."""

import os
import resource
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from gmmtex.runtime.cache import CacheFolder
from gmmtex.runtime.markers import MARKER
from tests.config.test_config import ALIAS_BOMB
from tests.textures import GMMTEX, mislabel

# Sends the signal at the chosen call of one function, so that the moment does not depend on timing.
INTERRUPTED = """
import importlib, itertools, os, signal, sys, time
from gmmtex.cli.main import main
where, name, call, number = (sys.argv.pop(1) for _ in range(4))
module, calls = importlib.import_module(where), itertools.count(1)
original = getattr(module, name)
def interrupted(*arguments, **options):
    result = original(*arguments, **options)
    if next(calls) == int(call):
        os.kill(os.getpid(), int(number))
        time.sleep(0.2)
    return result
setattr(module, name, interrupted)
signal.signal(signal.SIGINT, signal.default_int_handler)
main()
"""


def process(*arguments, launcher=GMMTEX, limits=None, **options):
    def limit():
        for kind, most in (limits or {}).items():
            resource.setrlimit(kind, (most, most))

    command = [*launcher, *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, preexec_fn=limit, timeout=300, **options)
    assert "Traceback" not in done.stderr
    return done


def interrupted(where, name, call, number, *arguments):
    return process(where, name, call, int(number), *arguments, launcher=[sys.executable, "-c", INTERRUPTED])


@pytest.fixture
def clean(cli, paper_config, textures):
    """The predictions of an undisturbed run, which is left in `out`."""
    mislabel(textures)
    cli("run", paper_config, "--no-cache", "--out", "out")
    return Path("out/predictions.csv").read_text()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
@pytest.mark.parametrize(
    ("where", "name", "call", "entries_saved"),
    [
        ("gmmtex.images.pictures", "read_pages", 9, 0),
        ("gmmtex.runtime.cache", "write_arrays", 10, 9),
        ("gmmtex.estimators.embedded", "distance_matrix", 1, 19),
        ("gmmtex.report.run", "write_csv", 1, 20),
    ],
)
def test_an_interrupted_run_loses_nothing(cli, clean, number, where, name, call, entries_saved):
    done = interrupted(
        where, name, call, number, "run", "paper.yaml", "--out", "out", "--overwrite", "--jobs", 2
    )
    assert done.returncode == (130 if number == signal.SIGINT else -number)
    assert len(done.stderr.splitlines()) <= 1, done.stderr
    assert Path("out/predictions.csv").read_text() == clean
    saved = {path: path.stat().st_ino for path, _ in CacheFolder().entries()}
    assert len(saved) == entries_saved
    cli("run", "paper.yaml", "--out", "again")
    assert Path("again/predictions.csv").read_text() == clean
    assert saved == {path: path.stat().st_ino for path in saved}


def test_a_kill_while_saving_leaves_the_earlier_model(cli, textures):
    cli("train", textures, "--out", "model")
    earlier = Path("model").read_bytes()
    mislabel(textures)
    command = "train", textures, "--out", "model", "--overwrite"
    assert interrupted("gmmtex.estimators.model_file", "write_arrays", 1, signal.SIGKILL, *command).returncode
    assert Path("model").read_bytes() == earlier


def test_a_full_disk_is_reported_and_loses_nothing(cli, clean):
    done = process("run", "paper.yaml", "--out", "out", "--overwrite", limits={resource.RLIMIT_FSIZE: 4000})
    assert done.returncode == 1
    assert "without saving to the cache" in done.stderr
    assert "Error: out: " in done.stderr
    assert sorted(os.listdir("out")) == [MARKER, "predictions.csv", "report.html", "results.json"]  # noqa: PTH208
    cli("run", "paper.yaml", "--out", "again")
    assert Path("again/predictions.csv").read_text() == Path("out/predictions.csv").read_text() == clean


@pytest.mark.parametrize("redirection", ["2>&1 | true", ">&- 2>/dev/full"])
def test_files_are_written_whatever_happens_to_the_terminal(clean, textures, redirection):
    (textures / "notes.txt").write_text("draws a warning")
    line = f'"$@" run paper.yaml --out unseen {redirection}'
    assert process(*GMMTEX, launcher=["bash", "-o", "pipefail", "-c", line, "-"]).returncode == 0
    assert Path("unseen/predictions.csv").read_text() == clean


def test_a_run_outlives_its_terminal(clean):
    interrupted("gmmtex.report.run", "write_csv", 1, signal.SIGHUP, "run", "paper.yaml", "--out", "unseen")
    assert Path("unseen/predictions.csv").read_text() == clean


def test_two_runs_share_a_cache_and_damaged_entries_are_replaced(cli, clean):
    runs = [subprocess.Popen([*GMMTEX, "run", "paper.yaml"]) for _ in range(2)]
    assert [run.wait(300) for run in runs] == [0, 0]
    for number, (path, size) in enumerate(CacheFolder().entries()):
        path.write_bytes(path.read_bytes()[: size // 2].ljust(size * (number % 2), b"\0"))
    cli("run", "paper.yaml")
    assert [path.read_text() for path in Path("results").glob("*/predictions.csv")] == [clean] * 3


def test_input_past_the_limits_is_refused_within_a_cap_on_memory_and_time(cli, textures):
    Path("bomb.yaml").write_text(ALIAS_BOMB)
    (textures / "blobs/huge.pgm").write_bytes(b"P5 30000 30000 255\n")
    for name, size in ("huge.model", 20 * 10**9), ("textures/grain/huge.png", 3 * 10**9):
        with Path(name).open("wb") as sparse:
            sparse.truncate(size)
    limits = {resource.RLIMIT_DATA: 10**9, resource.RLIMIT_CPU: 15}
    for command, messages in {
        ("run", "bomb.yaml"): ["expands to more than"],
        ("predict", "huge.model", "textures"): ["larger than 16 GB"],
        ("evaluate", "textures", "--jobs", 1): ["120 megapixels", "larger than 2 GB"],
    }.items():
        done = process(*command, limits=limits, env=os.environ | {"OPENBLAS_NUM_THREADS": "1"})
        assert done.returncode == 1
        assert all(message in done.stderr for message in messages)


def test_kernels_run_where_nothing_is_writable(tmp_path):
    (tmp_path / "__pycache__").touch()
    (tmp_path / "installed.py").write_text(
        "from gmmtex.runtime.compiled import kernel\n@kernel\ndef f(x): return x + 1"
    )
    nowhere = dict.fromkeys(["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"], str(tmp_path / "__pycache__/x"))
    launcher, options = [sys.executable, "-c"], {"cwd": tmp_path, "env": os.environ | nowhere}
    assert process("import installed; print(installed.f(1))", launcher=launcher, **options).stdout == "2\n"
    assert process("--help", **options).returncode == 0
