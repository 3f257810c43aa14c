"""Figures from a file, each read strictly: a damaged one is noted and left out, never guessed."""

import math
import re
from typing import Any

from orchestrator.model.reported import Reported

_NUMBER = re.compile(r"\+?(\d+|[1-9]\d{0,2}(,\d{3})+)(\.\d*)?([eE][-+]?\d{1,3})?|\+?\.\d+")
_ABSENT = {"", "-", "--", "–", "—", "n/a", "na", "none", "null", "nan", "inf", "infinity"}


def number(value: Any) -> float | None:
    """None for a value that is marked as missing. Raises ValueError for one that is damaged."""
    text = "" if value is None else str(value).strip()
    if text.lower() in _ABSENT:
        return None
    if not _NUMBER.fullmatch(text) or not math.isfinite(result := float(text.replace(",", ""))):
        raise ValueError(text)
    return result


def read(reported: Reported, value: Any, label: str, line: int | None) -> float | None:
    try:
        return number(value)
    except ValueError:
        place = f"line {line}: " if line else ""
        reported.damaged.append(
            f"{place}{label} is '{str(value)[:40]}', which is not a figure; it is left empty"
        )
        return None


def put(
    reported: Reported, key: str, value: Any, line: int | None, *, scale: float = 1, label: str = ""
) -> None:
    """Stores `value` × `scale` under a key of our summary. `label` is the file's own name for it."""
    if (figure := read(reported, value, label or key, line)) is not None:
        reported.figures[key] = figure * scale
