import logging
import os
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings

from gmmtex.cli.main import main
from gmmtex.mixtures.batch import Mixtures
from tests.textures import PAPER_CONFIG, write_textures

os.environ["GMMTEX_OFFLINE"] = "1"
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=20, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def private_cache(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("GMMTEX_CACHE", str(tmp_path_factory.mktemp("cache")))


@pytest.fixture(scope="session", params=["kth", "uiuc"])
def reference_pairs(request):
    """Real pairs of mixtures (a[i], b[i]) and their `spd` distances in sorted order, to 80 digits."""
    pairs = np.load(Path(__file__).parent / "data" / f"{request.param}-pairs.npz")
    a, b = (
        Mixtures(*(pairs[f"{key}_{side}"] for key in ("weights", "means", "covariances"))) for side in "ab"
    )
    return a, b, pairs["distances"]


@pytest.fixture(scope="session")
def shared_textures(tmp_path_factory):
    """Three classes of six small images. Tests must not change them."""
    return write_textures(tmp_path_factory.mktemp("shared") / "textures")


@pytest.fixture
def textures(shared_textures, tmp_path):
    return Path(shutil.copytree(shared_textures, tmp_path / "textures"))


@pytest.fixture
def paper_config(textures):
    """The paper's recipe, scaled down to `textures`."""
    path = textures.parent / "paper.yaml"
    path.write_text(PAPER_CONFIG)
    return path


@pytest.fixture
def cli(monkeypatch, capsys, tmp_path):
    """Runs a command in this process, in `tmp_path`, and checks its exit status."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments, status=0):
        monkeypatch.setattr(sys, "argv", ["gmmtex", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            main()
        printed = capsys.readouterr()
        assert stop.value.code == status, printed.err
        return printed

    yield run
    logging.getLogger("gmmtex").handlers.clear()
