"""What an experiment hands back."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

Rows = tuple[Sequence[str], Sequence[Sequence[object]]]
"""A header, and the rows below it."""


@dataclass(frozen=True)
class Findings:
    """A summary for people with its caption, and tables and figures by the stems of their files."""

    summary: Rows
    caption: str
    tables: dict[str, Rows]
    figures: dict[str, Figure]


def mean_and_sd(values: ArrayLike, digits: int = 3) -> str:
    runs = np.asarray(values)
    mean = f"{runs.mean():.{digits}f}"
    return f"{mean} ± {runs.std(ddof=1):.{digits}f}" if len(runs) > 1 else mean
