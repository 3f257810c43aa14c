"""Settings and figures from deep inside a JSON export, whose layout differs between versions."""

import re
from typing import Any

from orchestrator.importers.parsing import values
from orchestrator.importers.parsing.document import Document
from orchestrator.model.reported import Reported


def objects(document: Document) -> list[tuple[int, dict[str, Any]]]:
    """The file's outermost objects, each with its line, also where someone gathered them in a list."""
    return [
        (line, item)
        for line, value in document.json_values
        for item in (value if isinstance(value, list) else [value])
        if isinstance(item, dict)
    ]


def find(tree: Any, *paths: str) -> Any:
    """The value at the first dotted path that has one. A list of one item stands for that item."""
    for path in paths:
        node = tree
        for key in path.split("."):
            node = node.get(key) if isinstance(node, dict) else None
            if isinstance(node, list) and len(node) == 1:
                node = node[0]
        if node is not None:
            return node
    return None


def text(tree: Any, *paths: str) -> str | None:
    return next((found for path in paths if isinstance(found := find(tree, path), str) and found), None)


def positive(reported: Reported, tree: Any, *paths: str) -> float | None:
    """A setting, where the tools write 0 or -1 for one that was not given."""
    value = find(tree, *paths)
    if isinstance(value, list | dict) or value == -1:
        return None
    return values.read(reported, value, paths[0], None) or None


def count(reported: Reported, tree: Any, *paths: str) -> int | None:
    return round(positive(reported, tree, *paths) or 0) or None


def endpoint(name: str | None) -> str | None:
    return next((kind for kind in ("chat", "completions") if kind in (name or "")), None)


def line_of(document: Document, start: int | None, path: str, value: Any) -> int | None:
    """Where a damaged value stands: JSON keeps no lines, so its key and its text are looked for."""
    try:
        values.number(value)
    except ValueError:
        keys, first = path.split("."), (start or 1) - 1
        shown = re.escape(str(value)[:40].partition(",")[0])  # mending puts a space after a comma
        wanted = re.compile(rf'"{re.escape(keys[-1])}"\s*:\s*"?{shown}', re.IGNORECASE)
        return next((number for number, line in document.lines[first:] if wanted.search(line)), start)
    return start


def put(document: Document, reported: Reported, key: str, tree: Any, path: str, scale: float = 1) -> None:
    value = find(tree, path)
    values.put(reported, key, value, line_of(document, reported.line, path, value), scale=scale, label=path)
