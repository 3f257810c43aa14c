"""Where imported figures came from."""

from collections import defaultdict

from orchestrator.analysis.comparison import Comparison
from orchestrator.report import wording
from orchestrator.report.document import Block, Inline, Link, Paragraph, Table

_LEGEND = "Figures are as these files give them: what a file lacks is left out."


def sources(comparison: Comparison) -> list[Block]:
    cells: dict[tuple[str, str, str], dict[str, None]] = defaultdict(dict)
    for result in comparison.results:
        for one in result.figures.reports:
            cells[one.source_name or one.source_file, one.source_file, one.tool][result.cell.name] = None
    rows: list[dict[str, Inline]] = [
        {
            "file": Link(name, path) if path else name,
            "tool": tool,
            "cells": wording.listed(list(names)) if len(names) <= 4 else f"{len(names)} cells",
        }
        for (name, path, tool), names in cells.items()
    ]
    return [Paragraph(_LEGEND), Table(rows)] if rows else []
