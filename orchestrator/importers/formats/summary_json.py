"""A list of rows that name their services: our summary.json, and the comparison summary it extends."""

import re

from orchestrator.importers.measurement import Measurement
from orchestrator.importers.parsing.document import Document
from orchestrator.importers.parsing.keyed import records
from orchestrator.importers.summary.row import measurements

TITLE = "summary.json (ours, or a comparison summary)"

_THROUGHPUT = re.compile(r'"service"\s*:[^{}]*?"output_throughput"\s*:', re.IGNORECASE)


def read(document: Document) -> list[Measurement]:
    rows = records(document, "service", "concurrency")
    if not rows:
        return []
    lost = len(_THROUGHPUT.findall(document.text)) - len(rows)
    note = f"line {rows[0].line}: the JSON around these rows is broken, and {lost} more could not be read"
    return measurements(rows, [note] if lost > 0 else [])
