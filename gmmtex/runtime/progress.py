"""How long work tells a watcher how far it is, without knowing of terminals."""

from collections.abc import Callable, Iterable
from contextvars import ContextVar
from typing import Any, TypeVar

Item = TypeVar("Item")

watcher: ContextVar[Callable[[Iterable[Any], int | None, str], Iterable[Any]] | None] = ContextVar(
    "watcher", default=None
)
"""Wraps labelled items, given their number and the label. The command line draws bars with it."""


def tracked(items: Iterable[Item], total: int | None, label: str) -> Iterable[Item]:
    """The items, with their progress shown if they have a label and someone is watching."""
    show = watcher.get()
    return show(items, total, label) if show and label else items
