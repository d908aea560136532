"""The switch that forbids every download."""

import os


def is_offline() -> bool:
    return os.environ.get("GMMTEX_OFFLINE", "0") not in ("", "0")
