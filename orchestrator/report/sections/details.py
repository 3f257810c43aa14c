"""The figures that would make the comparison too wide. The summary files hold the rest."""

from orchestrator.analysis.comparison import Comparison
from orchestrator.analysis.result import Result
from orchestrator.report import wording
from orchestrator.report.document import Block, Inline, Paragraph, Table

# A column shows its summary keys side by side.
_TABLES = {
    "Throughput in tokens/s, and requests in flight": {
        "input": ("input_throughput",),
        "total": ("total_throughput",),
        "steady output": ("steady_throughput",),
        "peak output": ("peak_throughput",),
        "in flight, mean / peak": ("mean_concurrency", "peak_concurrency"),
    },
    "What one user sees": {
        "tokens/s p50": ("p50_decode_speed",),
        "keep rate": ("keep_rate",),
        "ITL p50 / p99": ("p50_itl_ms", "p99_itl_ms"),
        "E2E p99": ("p99_e2e_ms",),
        "tokens a chunk": ("tokens_per_chunk",),
        "mean tokens in / out": ("mean_input_tokens", "mean_output_tokens"),
    },
}
_LEGEND = {
    "steady output": "Steady output leaves out ramp-up and drain.",
    "peak output": "Peak output is the best whole second.",
    "keep rate": "Keep rate is a user's tokens/s over that at the lowest load.",
    "ITL p50 / p99": "ITL is the time between chunks, in milliseconds.",
}


def details(comparison: Comparison) -> list[Block]:
    results = [result for result in comparison.results if result.figures.metrics]
    tables = [
        Table([_row(comparison, one, columns) for one in results], numeric=tuple(columns), caption=caption)
        for caption, columns in _TABLES.items()
    ]
    shown = [set(wording.without_unknowns(table).columns) & set(table.numeric) for table in tables]
    tables = [table for table, columns in zip(tables, shown, strict=True) if columns]
    legend = [text for title, text in _LEGEND.items() if any(title in columns for columns in shown)]
    return [Paragraph(" ".join([*legend, "summary.csv has every figure."])), *tables] if tables else []


def _row(comparison: Comparison, result: Result, columns: dict[str, tuple[str, ...]]) -> dict[str, Inline]:
    info, metrics = comparison.info, result.metrics
    return {
        "service": result.service.name if len(info.services) > 1 else "",
        "load": wording.flagged(wording.place(info, result.cell.workload, result.cell.load), result),
        **{
            title: " / ".join(wording.number(metrics.get(key)) for key in keys)
            for title, keys in columns.items()
        },
    }
