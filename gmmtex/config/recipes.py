"""What the standard recipes' names mean for the tasks that give maps."""

from typing import Any

RECIPES: dict[str, dict[str, dict[str, Any]]] = {
    "segment": {
        "default": {"features": {"kind": "dense"}, "mixture": {"components": 32}},
        "pretrained": {"features": {"kind": "dense-tokens"}, "mixture": {"components": 32}},
    },
    "flaws": {
        "default": {
            "features": {"kind": "octaves"},
            "mixture": {"components": 6, "prior": 0.02},
            "flaws": {},
        },
        "pretrained": {"features": {"kind": "octave-tokens"}},
    },
}
"""By task and name. A config file gets the sections that it leaves out from the task's `default`."""

CLASSIFIER_SECTIONS = ("regions", "measure", "classifier")
"""What these tasks do not read."""
