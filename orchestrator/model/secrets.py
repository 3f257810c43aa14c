"""Keeps tokens and keys out of files and the terminal.

Whoever first sees a secret calls `remember`; whoever writes text calls `scrub`.
"""

import re
from collections.abc import Container, Iterator, Mapping, Sequence
from functools import reduce
from itertools import takewhile
from operator import getitem
from typing import Any

MASK = "***"
# Masking a shorter value wherever it occurs would damage ordinary text.
_MIN_LENGTH = 6
_SECRET_NAME = re.compile(
    r"(^|[-_])(token|(api|access|secret|private)[-_]?key|key|secret|passw(or)?d|credentials?)$", re.IGNORECASE
)
# Such as HF_TOKEN_READ or OPENAI_API_KEY_2, but not HF_TOKEN_PATH.
_QUALIFIED_NAME = re.compile(
    r"(^|_)(TOKEN|API_?KEY|SECRET|PASSWORD)_(?!(PATH|FILE|DIR|URL|IDS?|NAME|TYPE|LEN|LIMIT|COUNT|SIZE)$)[A-Z0-9]+$"
)
_SECRET_SHAPE = re.compile(
    r"\bhf_[A-Za-z0-9]{30,}|(?<=Bearer )[\w.~+/=-]{16,}|(?<=://)[^\s/:@]+:[^\s/@]+(?=@)"
)
_LABELLED_SECRET = re.compile(
    r"""((?:api[-_]?key|hf[-_]token|access[-_]token|password)"""
    r"""(?:["']? ?[:=] ?\[?| )["']?)(?!null|None)[\w.~+/=-]{6,}""",
    re.IGNORECASE,
)
_known: set[str] = set()
Hidden = list[tuple[list[Any], str]]  # the keys that lead to each masked text, and that text


def is_secret_name(name: str) -> bool:
    return bool(_SECRET_NAME.search(name) or _QUALIFIED_NAME.search(name))


def remember(value: str | None) -> None:
    if value and len(value) >= _MIN_LENGTH:
        _known.add(value)


def remember_env(env: Mapping[str, str]) -> None:
    for name, value in env.items():
        if is_secret_name(name):
            remember(value)


def remember_server(env: Mapping[str, str], command: Sequence[str]) -> None:
    remember_env(env)
    for value in flag_secrets(command).values():
        remember(value)


def flag_secrets(args: Sequence[str]) -> dict[int, str]:
    """The values of flags such as `--api-key`, by their place in a command."""
    found = {}
    for index, arg in enumerate(args):
        flag, equals, value = arg.partition("=")
        if not (flag.startswith("--") and is_secret_name(flag)):
            continue
        if equals:
            found[index] = value
        else:  # vLLM takes several keys after one flag
            first = [value for value in args[index + 1 : index + 2] if not value.startswith("--")]
            more = takewhile(lambda value: not value.startswith("-"), args[index + 2 :]) if first else ()
            found.update(enumerate([*first, *more], index + 1))
    return found


def scrub(text: str) -> str:
    for value in sorted(_known, key=len, reverse=True):
        text = text.replace(value, MASK)
    return _SECRET_SHAPE.sub(MASK, text)


def scrub_foreign(text: str) -> str:
    """For another tool's output, whose secrets are known only by the label before them."""
    return _LABELLED_SECRET.sub(rf"\1{MASK}", scrub(text))


def scrub_data(data: Any, keep: Container[str] = ()) -> Any:
    """A copy of JSON-like data without secrets, found by value and by the name of their key or flag."""
    if isinstance(data, str):
        return scrub(data)
    if isinstance(data, dict):
        return {key: _scrub_entry(key, value, keep) for key, value in data.items()}
    if isinstance(data, list):
        items = [scrub_data(item, keep) for item in data]
        if all(isinstance(item, str) for item in data):
            for index, value in flag_secrets(data).items():
                items[index] = data[index].removesuffix(value) + MASK
        return items
    return data


def take_out(data: Any) -> tuple[Any, Hidden]:
    """JSON-like data in two parts: one that may be stored, and what `put_back` needs to mend it."""
    public = scrub_data(data)
    return public, list(_differences(data, public, []))


def put_back(public: Any, hidden: Hidden) -> None:
    for (*way, last), value in hidden:
        reduce(getitem, way, public)[last] = value


def _differences(whole: Any, public: Any, way: list[Any]) -> Iterator[tuple[list[Any], str]]:
    if isinstance(whole, dict | list):
        for key in whole if isinstance(whole, dict) else range(len(whole)):
            yield from _differences(whole[key], public[key], [*way, key])
    elif whole != public:
        yield way, whole


def _scrub_entry(key: Any, value: Any, keep: Container[str]) -> Any:
    if isinstance(value, str) and key in keep:
        return value
    return MASK if value and isinstance(value, str) and is_secret_name(str(key)) else scrub_data(value, keep)
