"""The JSON in a text that may hold other things too, or may have been logged or edited."""

import json
import re
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

_START = re.compile(r"^[ \t]*(?=\{|\[\s*\{)", re.MULTILINE)
_OPENS_A_KEY = re.compile(r'[\[\s]*\{\s*"')
_LOG_PREFIX = re.compile(
    r"^(?:[ \t]*(?:>|\d{4}-\d\d-\d\d[T ][\d:.,+-]+Z?|\d\d:\d\d:\d\d[\d.,]*|(?:INFO|DEBUG|stdout F)\b:?"
    r'|\[[^\]\["{\n]{1,80}\](?=[ \t]+\S)|[\w.-]{1,80}[ \t]+\|))+',
    re.MULTILINE | re.IGNORECASE,
)
# A string, with the unquoted value that it names; or a comma with nothing after it.
_TOKEN = re.compile(
    r'("(?:[^"\\\n]++|\\.)*+"?)(?:(\s*:[ \t]*)([^\s"{}\[\],][^"{}\[\]\n]{0,80}?)(?=[ \t]*(?:,\s*["}]|\}|$)))?'
    r"|,(?=\s*[}\]])",
    re.MULTILINE,
)


@dataclass
class Json:
    values: list[tuple[int, Any]] = field(default_factory=list)  # each with its first line
    broken: list[int] = field(default_factory=list)  # the first lines of those that could not be read


def find_json(text: str) -> Json:
    """Each object or list of them that starts a line. Infinity and NaN are read."""
    found = _scan(text)
    if not found.values and '"' in text and _LOG_PREFIX.search(text):
        found = _scan(text := _LOG_PREFIX.sub("", text))
    return _scan(_TOKEN.sub(_mended, text)) if found.broken else found


def _scan(text: str) -> Json:
    decoder, found = json.JSONDecoder(), Json()
    position, line = 0, 1
    while start := _START.search(text, position):
        line += text.count("\n", position, start.end())
        try:
            value, position = decoder.raw_decode(text, start.end())
            found.values.append((line, value))
        except (ValueError, RecursionError) as error:
            stop = getattr(error, "pos", len(text))
            # From the start of that line: after a record that was cut off, it holds the next one.
            position = max(start.end() + 1, text.rfind("\n", start.end(), stop))
            if _OPENS_A_KEY.match(text, start.end()):
                found.broken.append(line)
        line += text.count("\n", start.end(), position)
    return found


def _mended(token: re.Match[str]) -> str:
    """A damaged number becomes a string, so that it costs one figure and not the file."""
    key, colon, value = token.groups()
    if value is None:
        return key or ""
    with suppress(ValueError):
        json.loads(value)
        return token[0]
    # The space keeps 1,234 from being read: its comma may be a decimal mark.
    return key + colon + json.dumps(value.replace(",", ", "))
