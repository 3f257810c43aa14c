"""Renders a document as one HTML file that needs no other, and no network."""

import base64
from collections.abc import Mapping, Sequence
from urllib.parse import quote

import jinja2

from orchestrator.report.document import Block
from orchestrator.report.wording import one_line


def render(blocks: Sequence[Block], title: str, images: Mapping[str, bytes]) -> str:
    """`images` holds a PNG for the path of each Image block."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("orchestrator.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters.update(line=one_line, url=quote)
    return environment.get_template("report.html.j2").render(
        title=title,
        blocks=[(type(block).__name__, block) for block in blocks],
        images={path: base64.b64encode(png).decode() for path, png in images.items()},
    )
