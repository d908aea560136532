"""Where a pretrained network's files are: in a folder of the user's, or in the model hub's cache."""

import hashlib
import json
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from gmmtex.errors import InputError
from gmmtex.runtime.offline import is_offline

WANTED_FILES = ["config.json", "preprocessor_config.json", "*.safetensors", "*.safetensors.index.json"]


@dataclass(frozen=True)
class Weights:
    folder: str
    digest: str
    """SHA-256 of the safetensors files."""
    preprocessing: dict[str, Any]
    """The publisher's settings for input images, if there are any."""


def has_pretrained_extra() -> bool:
    return all(map(find_spec, ("torch", "transformers")))


@cache
def find_weights(name: str) -> Weights:
    """The weights in the folder `name`, or else those of that name on the hub, which are downloaded once."""
    if not has_pretrained_extra():
        raise InputError("A pretrained network needs PyTorch: run `pip install 'gmmtex[pretrained]'`.")
    folder = Path(name).expanduser()
    folder = folder if folder.is_dir() else _from_hub(name)
    if not _is_complete(folder):
        raise InputError(
            f"{name} lacks config.json or weights as safetensors, the only format that gmmtex loads. "
            "Give a folder written by transformers' `save_pretrained`."
        )
    digest = hashlib.sha256()
    for path in sorted(folder.glob("*.safetensors")):
        with path.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    settings = folder / "preprocessor_config.json"
    preprocessing = json.loads(settings.read_bytes()) if settings.exists() else {}
    return Weights(str(folder), digest.hexdigest(), preprocessing)


def _is_complete(folder: Path) -> bool:
    return (folder / "config.json").exists() and any(folder.glob("*.safetensors"))


def _from_hub(name: str) -> Path:
    from huggingface_hub import snapshot_download

    for is_local in (True,) if is_offline() else (True, False):
        with suppress(OSError, ValueError):
            folder = Path(snapshot_download(name, allow_patterns=WANTED_FILES, local_files_only=is_local))
            if not is_local or _is_complete(folder):
                return folder
    raise InputError(
        f"The network {name!r} is neither a folder nor on this machine, and could not be downloaded. "
        "Check the name and go online once, or give a folder with its weights as `features.network`."
    )
