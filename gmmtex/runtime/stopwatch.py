"""The time spent in each stage."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

STAGES = ("read", "fit", "embed", "distances", "classify")


class Stopwatch:
    """Stages call on earlier ones for what they lack, so an inner stage's time is not the outer one's."""

    def __init__(self) -> None:
        self.seconds = dict.fromkeys(STAGES, 0.0)

    @contextmanager
    def stage(self, name: str) -> Iterator[None]:
        start, booked = time.perf_counter(), sum(self.seconds.values())
        yield
        self.seconds[name] += time.perf_counter() - start - (sum(self.seconds.values()) - booked)
