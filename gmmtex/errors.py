"""The error that users can mend, and the phrases its messages share."""

from collections.abc import Iterable, Sequence
from difflib import get_close_matches


class InputError(ValueError):
    """Input that gmmtex cannot use. The message names the cause and the remedy."""


class Unavailable(InputError):
    """A public data set that is not on this machine and could not be downloaded."""

    def __init__(self, cause: str, remedy: str) -> None:
        super().__init__(f"{cause} {remedy}")
        self.remedy = remedy


def suggest(word: object, valid: Iterable[str]) -> str:
    """A sentence with the valid name nearest to `word`, and the other choices."""
    choices = list(valid)
    typed = str(word).lower()
    begun = [choice for choice in choices if len(typed) > 2 and choice.lower().startswith(typed)]
    nearest = (
        get_close_matches(str(word), choices, 1, 0.66) or get_close_matches(typed, choices, 1, 0.66) or begun
    )
    guess = f"Did you mean {nearest[0]!r}? " if nearest else ""
    return f"{guess}Choose from: {listed(choices, most=30)}."


def listed(names: Sequence[object], most: int = 5) -> str:
    """The first few names, and a count of the rest."""
    shown = ", ".join(map(str, names[:most]))
    return shown if len(names) <= most else f"{shown} and {len(names) - most} more"


def check_format(file: object, found: int, newest: int) -> None:
    if found > newest:
        raise InputError(f"{file} has format {found}, and this gmmtex reads up to {newest}. Upgrade gmmtex.")


def counted(number: int, noun: str, plural: str | None = None) -> str:
    """Such as "1 image" and "3 images"."""
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"
