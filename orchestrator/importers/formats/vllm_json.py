"""Results saved by `vllm bench serve`, `vllm bench sweep` and the older benchmark_serving.py."""

import json
from contextlib import suppress
from datetime import datetime

from orchestrator.importers.measurement import Measurement
from orchestrator.importers.parsing.document import Document
from orchestrator.importers.serving import fields as serving
from orchestrator.importers.serving.records import add_maxima, records
from orchestrator.matrix.schema import METHODS, method_name

TITLE = "vllm bench serve JSON"
_CONFIG = "speculative_config"


def read(document: Document) -> list[Measurement]:
    found = []
    for line, record in records(document, serving.VLLM):
        if one := serving.measurement(serving.VLLM, record, line):
            one.service = serving.text(record, "label")
            with suppress(ValueError):
                date = serving.text(record, "date") or ""
                one.started_at = datetime.strptime(date, "%Y%m%d-%H%M%S").isoformat()
            _add_speculation(one, record)
            if isinstance(rates := record.get("spec_decode_per_position_acceptance_rates"), list):
                serving.add_positions(one, [(line, rate) for rate in rates])
            add_maxima(one.reported, record)
            found.append(one)
    return found


def _add_speculation(one: Measurement, record: serving.Fields) -> None:
    """A sweep records the server flags that it varied."""
    config = record.get(_CONFIG, {})
    if isinstance(config, str):
        with suppress(ValueError, RecursionError):
            config = json.loads(config)
    if config is None:
        one.spec_method = None
    elif isinstance(config, dict):
        dotted = {name.partition(".")[2]: record[name] for name in record if name.startswith(f"{_CONFIG}.")}
        config = config | dotted
        method = method_name(serving.text(config, "method") or "")
        method = "mtp" if method.endswith("_mtp") else method
        if method in METHODS:
            one.spec_method = method
        one.spec_tokens = serving.count(config, "num_speculative_tokens")
        one.draft_model = serving.text(config, "model")
