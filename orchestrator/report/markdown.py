"""Renders a document as markdown that reads the same offline and on GitHub."""

import re
from collections.abc import Sequence
from urllib.parse import quote

import jinja2

from orchestrator.report.document import Block, Inline, Link
from orchestrator.report.wording import one_line

# An underscore inside a word marks nothing, and names are full of them.
_MARKUP = re.compile(r"[\\`*\[\]|~$#]|(?<![^\W_])_|_(?![^\W_])")
_BLOCK_START = re.compile(r"^(\d+(?=[.)](?: |$))|(?=[-+=]))")
_ENTITIES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;"})


def render(blocks: Sequence[Block]) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("orchestrator.report"),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(inline=_inline, fence=_fence, url=quote)
    kinds = [(type(block).__name__, block) for block in blocks]
    return environment.get_template("report.md.j2").render(blocks=kinds).rstrip() + "\n"


def _inline(content: Inline) -> str:
    if isinstance(content, Link):
        return f"[{_inline(content.text)}]({quote(content.path)})"
    text = _MARKUP.sub(r"\\\g<0>", one_line(content)).translate(_ENTITIES)
    return _BLOCK_START.sub(r"\1\\", text)


def _fence(code: str) -> str:
    return "`" * max([3, *(len(ticks) + 1 for ticks in re.findall("`+", code))])
