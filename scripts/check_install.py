"""Install gmmtex as users do, outside the checkout, and run it: `python -m scripts.check_install`.

One run covers three conditions at once: the install cannot be written to, the processor is a generic one,
and only the base dependencies are there.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from uv import find_uv_bin

from gmmtex.config.files import load_config

ROOT = Path(__file__).resolve().parents[1]


def run(*command: object, cwd: Path, **environment: str) -> str:
    print("$", *command, flush=True)
    arguments, variables = list(map(str, command)), os.environ | environment
    return subprocess.run(
        arguments, cwd=cwd, env=variables, check=True, text=True, stdout=subprocess.PIPE
    ).stdout


def install(source: object, scratch: Path) -> None:
    """Replace the environment's gmmtex by one in whose folder nothing can be cached, even by root."""
    for earlier in scratch.glob("env/lib/*/site-packages/gmmtex*"):
        shutil.rmtree(earlier)
    options = "--python", "env", "--constraint", ROOT / "requirements.lock"
    run(find_uv_bin(), "pip", "install", "--quiet", *options, source, cwd=scratch)
    [package] = scratch.glob("env/lib/*/site-packages/gmmtex")
    assert (package / "py.typed").exists()
    for marker in package.rglob("__init__.py"):
        marker.with_name("__pycache__").touch()


def stand_in_for_kth(images: Path, data: Path) -> None:
    """Demo crops under KTH-TIPS's class names, which gives `table1` a set to run on."""
    areas = sorted(images.glob("*/*"))
    (data / "kth-tips").mkdir(parents=True)
    for name, area in zip(load_config("kth").dataset.classes or (), areas, strict=False):
        (data / "kth-tips" / name).symlink_to(area)


def gmmtex(scratch: Path, *arguments: object) -> str:
    places = {"XDG_CACHE_HOME": "cache", "GMMTEX_CACHE": "cache", "GMMTEX_DATA": "data"}
    variables = {name: str(scratch / place) for name, place in places.items()}
    command = scratch / "env/bin/gmmtex", *arguments
    return run(*command, cwd=scratch, NUMBA_CPU_NAME="generic", GMMTEX_OFFLINE="1", **variables)


def check_wheel(scratch: Path) -> None:
    run(find_uv_bin(), "build", "--quiet", "--wheel", "--out-dir", scratch, ROOT, cwd=scratch)
    install(next(scratch.glob("*.whl")), scratch)
    assert "default recipe" in gmmtex(scratch, "demo", "--out", "demo")
    stand_in_for_kth(scratch / "demo/images", scratch / "data")
    table = gmmtex(scratch, "table1", "--starts", "1", "--set", "splits.repeats=2")
    assert "Matched components" in table
    assert "not measured" in table


def check_git_url(scratch: Path) -> None:
    """It finds the wheel's dependencies and compiled code in place, so it adds only seconds."""
    install(f"git+{ROOT.as_uri()}", scratch)
    assert "report.html" in gmmtex(scratch, "evaluate", "demo/images", "--groups", "folder", "--repeats", 2)


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        run(find_uv_bin(), "venv", "--quiet", "--python", sys.executable, "env", cwd=scratch)
        check_wheel(scratch)
        if (ROOT / ".git").exists():
            check_git_url(scratch)
    print("gmmtex installs and runs outside the checkout.")


if __name__ == "__main__":
    main()
