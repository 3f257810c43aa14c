"""The JSON records of vLLM's and SGLang's serving benchmarks."""

import math
from collections.abc import Iterator
from typing import Any

from orchestrator.importers.parsing.document import Document
from orchestrator.importers.serving.fields import SGLANG, VLLM, Fields
from orchestrator.model.reported import Reported

_ONLY_SGLANG = {"total_output_tokens_retokenized", "mean_e2e_latency_ms", "server_info", "accept_length"}


def records(document: Document, tool: str) -> Iterator[tuple[int, Fields]]:
    for line, value in document.json_values:
        for record in value if isinstance(value, list) else [value]:
            if isinstance(record, dict) and _tool_of(record) == tool:
                # A sweep adds its parameters as they were typed, with dashes or underscores.
                yield line, {name.lstrip("-").replace("-", "_"): field for name, field in record.items()}


def add_maxima(reported: Reported, record: Fields) -> None:
    """The longest waits, from the per-request lists (in seconds) where those were saved."""
    errors = record.get("errors")
    failed = {at for at, error in enumerate(errors) if error} if isinstance(errors, list) else set()

    def succeeded(name: str) -> list[Any]:
        items = record.get(name)
        return [item for at, item in enumerate(items) if at not in failed] if isinstance(items, list) else []

    gaps = [gap for request in succeeded("itls") if isinstance(request, list) for gap in request]
    for what, times in (("ttft", succeeded("ttfts")), ("itl", gaps), ("e2e", succeeded("latencies"))):
        if not all((isinstance(time, float) and math.isfinite(time)) or time == 0 for time in times):
            reported.damaged.append(
                f"line {reported.line}: a request's {what} is not a figure; max_{what}_ms is left empty"
            )
        elif (longest := max(times, default=0)) > 0:
            reported.figures.setdefault(f"max_{what}_ms", longest * 1000)
    if isinstance(errors, list) and "success_count" in reported.figures:
        reported.figures.setdefault("fail_count", max(len(errors) - reported.figures["success_count"], 0))


def _tool_of(record: Fields) -> str | None:
    if not {"completed", "total_input_tokens", "output_throughput"} <= record.keys():
        return None
    return SGLANG if record.keys() & _ONLY_SGLANG else VLLM
