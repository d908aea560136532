"""The default recipe and the paper's, on the demo set."""

from pathlib import Path

from gmmtex.datasets.demo import write_demo_set
from gmmtex.experiment.config import Config
from gmmtex.experiment.config_files import load_config


def demo_configs(images: Path) -> tuple[Config, Config]:
    """Write the demo set to `images`; the default recipe's config for it, and the paper's."""
    write_demo_set(images)
    shared = {"dataset": {"path": images, "groups": "folder"}, "splits": {"train": 0.25, "repeats": 10}}
    return load_config(None, shared), load_config("kth", shared | {"features.patch": 16, "features.step": 3})
