import csv
import subprocess
import sys

import numpy as np
import pytest
from typer.testing import CliRunner

from gmmtex.cli.density import app


def run(command, out):
    return CliRunner().invoke(app, [*command.split(), "--out", str(out)], catch_exceptions=False).stdout


def read(path):
    return list(csv.DictReader(path.read_text(encoding="utf-8").splitlines()))


@pytest.mark.parametrize("command", ["table", "plane"])
def test_comparisons_write_their_table_and_plots(command, tmp_path):
    assert "one-iteration" in run(f"{command} --targets 2 --samples 400", tmp_path)
    assert {path.name for path in tmp_path.glob("[!.]*")} == {"ipe.csv", "summary.md", "ipe.png", "fits.png"}
    rows = read(tmp_path / "ipe.csv")
    assert list(rows[0]) == ["method", "components", "width", "ipe", "seconds"]
    em = {row["components"]: float(row["ipe"]) for row in rows if row["method"] == "em"}
    assert list(em) == ["2", "10", "50", "200"]
    assert 0 < float(rows[0]["ipe"]) < em["2"] < 2


def test_cardioid_repeats_exactly(tmp_path):
    pytest.importorskip("torch")
    for name in "ab":
        assert "true density" in run("cardioid --seeds 1 --samples 200 --iterations 10", tmp_path / name)
    rows = read(tmp_path / "a" / "likelihood.csv")
    assert rows == read(tmp_path / "b" / "likelihood.csv")
    assert [row["head"] for row in rows] == ["grid", "classic"] * 2
    assert all(-3 < float(row["log_likelihood"]) < -1 for row in rows)
    assert {path.name for path in (tmp_path / "a").glob("*.png")} == {"densities.png", "samples.png"}


def test_latent_scores_both_layers(tmp_path):
    pytest.importorskip("torch")
    run("latent --seeds 1 --epochs 3", tmp_path)
    rows = read(tmp_path / "scores.csv")
    assert [row["latent"] for row in rows] == ["grid", "gaussian"] * 2
    assert all(-np.inf < float(row["elbo"]) < float(row["log_likelihood"]) < 0 for row in rows)
    assert all(float(row["accuracy"]) > 0.2 for row in rows)
    assert (tmp_path / "codes.png").exists()


def test_without_torch_only_the_neural_commands_stop(tmp_path):
    script = """
import sys

class NoTorch:
    def find_spec(self, name, *_):
        if name == "torch":
            raise ModuleNotFoundError(name=name)

sys.meta_path.insert(0, NoTorch())
import gmmtex.experiments.density.comparison
from gmmtex.cli.density import app
for command in ("cardioid", "latent"):
    try:
        app([command])
    except gmmtex.InputError as error:
        print(error)
"""
    done = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, cwd=tmp_path, check=True
    )
    assert done.stdout.count('pip install ".[neural]"') == 2
    assert not any(tmp_path.iterdir())
