"""The failures that users see as one message. Each names its cause and the fix."""

from collections.abc import Iterable
from difflib import get_close_matches

EXIT_BLOCKED = 3


class NightcalError(Exception):
    """The work failed."""

    exit_code = 1


class UsageError(NightcalError):
    """A bad option, config, input table or file. Nothing was written."""

    exit_code = 2


def suggestion(name: str, known: Iterable[str]) -> str:
    """A sentence that offers the nearest known name, or lists them all."""
    names = list(known)
    nearest = get_close_matches(name, names, n=1)
    return f"Did you mean {nearest[0]!r}?" if nearest else f"Choose from: {', '.join(names)}."
