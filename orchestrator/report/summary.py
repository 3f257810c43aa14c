"""summary.json and summary.csv: one row a cell. Scripts depend on these keys."""

import json
from typing import Any

import pandas as pd

from orchestrator.analysis.figures import METRICS
from orchestrator.analysis.result import Result

Row = dict[str, Any]

COLUMNS = (
    *("service", "engine", "spec_method", "spec_tokens", "concurrency", "request_rate", "workload"),
    *("status", "error", "warnings", "simulated", "passes", "planned_passes"),
    *("success_count", "fail_count", "duration_s", "total_input_tokens", "total_output_tokens"),
    *METRICS,
    *("baseline", "speedup", "speedup_low", "speedup_high"),
    *("acceptance_rate", "acceptance_length", "acceptance_by_position"),
    "result_file",
)
_FORMULA_STARTS = ("=", "+", "-", "@")


def row(result: Result, result_file: str, simulated: bool) -> Row:
    service, cell, totals = result.service, result.cell, result.figures.totals
    known: Row = {
        "service": service.name,
        "engine": service.engine,
        "spec_method": service.spec_method,
        "spec_tokens": service.spec_tokens,
        "concurrency": cell.load.concurrency,
        "request_rate": cell.load.request_rate,
        "workload": cell.workload,
        "status": result.status,
        "error": result.error,
        "warnings": [finding.code for finding in result.findings],
        "simulated": simulated,
        "passes": len(cell.kept_passes),
        "planned_passes": cell.planned_passes,
        "success_count": totals.success_count,
        "fail_count": totals.fail_count,
        "duration_s": totals.duration_s,
        "total_input_tokens": totals.input_tokens,
        "total_output_tokens": totals.output_tokens,
        **result.figures.metrics,
        "baseline": service.baseline,
        "speedup": result.speedup,
        "result_file": result_file,
    }
    return {key: known.get(key) for key in COLUMNS}


def as_json(rows: list[Row]) -> str:
    return json.dumps(rows, indent=2, ensure_ascii=False, allow_nan=False) + "\n"


def as_csv(rows: list[Row]) -> str:
    # As objects, or one null would turn a column of integers into floats.
    fields = [[_field(one[key]) for key in COLUMNS] for one in rows]
    return pd.DataFrame(fields, columns=COLUMNS, dtype=object).to_csv(index=False, lineterminator="\r\n")


def _field(value: Any) -> Any:
    if isinstance(value, list):
        return ";".join(map(str, value))
    if isinstance(value, str) and value.lstrip().startswith(_FORMULA_STARTS):
        return f"'{value}"  # a spreadsheet would run it as a formula
    return value
