"""A script's sweep of one server: its settings, then a result for each concurrency."""

import re
from dataclasses import replace
from datetime import datetime

from orchestrator.importers.measurement import Measurement
from orchestrator.importers.parsing.document import Document
from orchestrator.importers.parsing.keyed import Record, records
from orchestrator.importers.summary.row import put_figures
from orchestrator.model.reported import Reported, Settings
from orchestrator.model.service import UNKNOWN

TITLE = "concurrency sweep JSON"

_METHOD = re.compile(r"(?<![a-z])(dspark|dflash|mtp|eagle[-_.]?3(?![\d.]*b)|eagle)(?![a-z])")
_TOTALS = {"input_tokens": "total_input_tokens", "output_tokens": "total_output_tokens"}


def read(document: Document) -> list[Measurement]:
    return [
        one
        for sweep in records(document, "results")
        for row in sweep.children("results")
        if {"concurrency", "success_count"} <= row.fields.keys() and (one := _measurement(sweep, row))
    ]


def _measurement(sweep: Record, row: Record) -> Measurement | None:
    reported = Reported(tool="sweep script", line=row.line)
    renamed = replace(
        row,
        fields={_TOTALS.get(key, key): value for key, value in row.fields.items()},
        lines={_TOTALS.get(key, key): line for key, line in row.lines.items()},
    )
    if not put_figures(renamed, reported):
        return None
    reported.settings = Settings(
        dataset=sweep.text("dataset"),
        num_prompts=(row if "num_prompts" in row.fields else sweep).count("num_prompts", reported),
        max_tokens=sweep.count("max_tokens", reported),
        temperature=sweep.figure("temperature", reported),
        endpoint=_endpoint(sweep.text("url") or ""),
    )
    draft = sweep.text("draft_model")
    return Measurement(
        reported,
        concurrency=row.count("concurrency", reported),
        spec_method=_method(draft or ""),
        model=sweep.text("model"),
        draft_model=draft,
        started_at=_started(sweep.text("timestamp") or ""),
    )


def _endpoint(url: str) -> str | None:
    if "/chat/completions" in url:
        return "chat"
    return "completions" if "/completions" in url else None


def _method(draft: str) -> str:
    """Only the last part of a path names the model. A number in it, such as a block size, is not k."""
    name = re.split(r"[/\\]", draft.lower().rstrip("/\\"))[-1]
    named = {re.sub(r"[-_.]", "", method) for method in _METHOD.findall(name)}
    return named.pop() if len(named) == 1 else UNKNOWN


def _started(stamp: str) -> str | None:
    try:
        return datetime.fromisoformat(stamp).isoformat()
    except ValueError:
        return None
