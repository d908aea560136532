"""Install gmmtex as users do, outside the checkout, and run it: `python -m scripts.check_install`.

One run covers three conditions at once: the install cannot be written to, the processor is a generic one,
and only the base dependencies are there.
"""

import os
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


def install(source: object, scratch: Path) -> Path:
    """The package's folder in a new environment. numba can cache nothing there, even as root."""
    run(find_uv_bin(), "venv", "--quiet", "--python", sys.executable, "env", cwd=scratch)
    options = "--python", "env", "--constraint", ROOT / "requirements.lock"
    run(find_uv_bin(), "pip", "install", "--quiet", *options, source, cwd=scratch)
    [package] = scratch.glob("env/lib/*/site-packages/gmmtex")
    for marker in package.rglob("__init__.py"):
        marker.with_name("__pycache__").touch()
    return package


def stand_in_for_kth(images: Path, data: Path) -> None:
    """Demo crops under KTH-TIPS's class names, which gives `table1` a set to run on."""
    areas = sorted(images.glob("*/*"))
    (data / "kth-tips").mkdir(parents=True)
    for name, area in zip(load_config("kth").dataset.classes or (), areas, strict=False):
        (data / "kth-tips" / name).symlink_to(area)


def check(source: object, scratch: Path) -> None:
    scratch.mkdir()
    places = {"XDG_CACHE_HOME": "cache", "GMMTEX_CACHE": "cache", "GMMTEX_DATA": "data"}
    variables = {name: str(scratch / place) for name, place in places.items()}

    def gmmtex(*arguments: object) -> str:
        command = scratch / "env/bin/gmmtex", *arguments
        return run(*command, cwd=scratch, NUMBA_CPU_NAME="generic", GMMTEX_OFFLINE="1", **variables)

    assert (install(source, scratch) / "py.typed").exists()
    assert "default recipe" in gmmtex("demo", "--out", "demo")
    assert "report.html" in gmmtex("evaluate", "demo/images", "--groups", "folder", "--repeats", 2)
    stand_in_for_kth(scratch / "demo/images", scratch / "data")
    table = gmmtex("table1", "--set", "splits.repeats=2")
    assert "Matched components" in table
    assert "not measured" in table


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        run(find_uv_bin(), "build", "--quiet", "--wheel", "--out-dir", scratch, ROOT, cwd=scratch)
        check(next(scratch.glob("*.whl")), scratch / "wheel")
        if (ROOT / ".git").exists():
            check(f"git+{ROOT.as_uri()}", scratch / "git")
    print("gmmtex installs and runs outside the checkout.")


if __name__ == "__main__":
    main()
