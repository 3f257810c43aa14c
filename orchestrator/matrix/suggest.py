"""The hint that follows a name that was not recognised."""

import difflib
from collections.abc import Iterable

_MAX_LISTED = 30


def closest(word: str, choices: Iterable[str]) -> str | None:
    folded = {choice.lower(): choice for choice in choices}
    found = difflib.get_close_matches(word[:80].lower(), folded, n=1, cutoff=0.7)
    return folded[found[0]] if found else None


def nearest(word: str, choices: Iterable[str]) -> str:
    """A sentence to append to a message, with its leading space."""
    names = list(dict.fromkeys(choices))
    if match := closest(word, names):
        return f" Did you mean '{match}'?"
    more = f" and {len(names) - _MAX_LISTED} more" if len(names) > _MAX_LISTED else ""
    return f" Valid: {', '.join(names[:_MAX_LISTED])}{more}." if names else ""
