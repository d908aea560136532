"""What a job works with, and what it notes on the way. None of it changes a result."""

import time
from dataclasses import dataclass, field

from gmmtex.runtime.cache import Cache

STAGES = ("read", "fit", "embed", "distances", "classify")


@dataclass
class Workspace:
    n_jobs: int | None = -1
    cache: Cache = field(default_factory=Cache.off)
    seconds: dict[str, float] = field(default_factory=lambda: dict.fromkeys(STAGES, 0.0))
    repairs: dict[str, int] = field(default_factory=dict)
    """The number of degenerate fits that were repaired, by image."""
    _last_lap: float = field(default_factory=time.perf_counter)

    def lap(self, stage: str) -> None:
        """Book the time since the last lap to this stage."""
        now = time.perf_counter()
        self.seconds[stage] += now - self._last_lap
        self._last_lap = now
