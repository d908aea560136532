"""The paper's experiment against the same steps in OpenCV, scikit-learn and pyRiemann, as whole processes."""

import os
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from gmmtex.config.files import load_config
from scripts.bench.inputs import public_set
from scripts.bench.timing import GMMTEX, Race, Row, run_process, side_by_side

PEER = Path(__file__).parents[1] / "peers" / "pipeline.py"


def rows(scratch: Path) -> Iterator[Row]:
    # pyRiemann imports PyTorch where it finds it, which would slow each of the peer's processes.
    (scratch / "torch.py").write_text("raise ImportError")
    os.environ["PYTHONPATH"] = os.pathsep.join([str(scratch), *sys.path])
    images, config = public_set("kth-tips", scratch), load_config("kth").resolved()
    classes = ",".join(name for name in config["dataset"]["classes"] if (images / name).is_dir())
    ours = [*GMMTEX, "run", "kth", "--set", f"dataset.path={images}", "--set", f"dataset.classes=[{classes}]"]
    ours += ["--set", "dataset.groups=none", "--no-cache", "--out", str(scratch / "out"), "--overwrite"]
    peer = [sys.executable, PEER, images, config["features"]["patch"], config["features"]["step"]]
    peer += ["--classes", classes, "--side", config["dataset"]["resize"][0]]
    seconds, peer_seconds = side_by_side(partial(run_process, ours), partial(run_process, peer))
    yield Race(
        "The paper's KTH-TIPS experiment, no cache",
        seconds,
        "OpenCV, scikit-learn and pyRiemann",
        peer_seconds,
        20,
    )
