"""Every service at every load, and what the engine build alone changes."""

from collections.abc import Callable

from orchestrator.analysis.comparison import Comparison, build_pairs
from orchestrator.analysis.result import Result
from orchestrator.report import wording
from orchestrator.report.document import Block, Inline, Paragraph, Table


def _metric(key: str) -> Callable[[Result], str]:
    return lambda result: wording.number(result.figures.metrics.get(key))


_FIGURES: dict[str, Callable[[Result], str]] = {
    "output tokens/s": wording.throughput,
    "speedup": lambda result: wording.ratio(result, result.baseline),
    "requests/s": _metric("request_throughput"),
    "TTFT p50": _metric("p50_ttft_ms"),
    "TTFT p99": _metric("p99_ttft_ms"),
    "TPOT p50": _metric("p50_tpot_ms"),
    "TPOT p99": _metric("p99_tpot_ms"),
    "E2E p50": _metric("p50_e2e_ms"),
}
_LEGEND = (
    "Speedup is output throughput over the baseline's, at the same load and workload. Latencies are in "
    "milliseconds: to the first token (TTFT), per later token (TPOT) and end to end (E2E). "
    f"{wording.UNKNOWN} is unknown."
)


def services(comparison: Comparison) -> list[Block]:
    tables = [
        Table(
            [_row(result) for result in group.results],
            numeric=tuple(_FIGURES),
            caption=wording.place(comparison.info, group.workload, group.load),
        )
        for group in comparison.groups
        if any(result.figures.metrics for result in group.results)
    ]
    return [Paragraph(_LEGEND), *tables] if tables else []


def builds(comparison: Comparison) -> list[Block]:
    info = comparison.info
    first = next((service.engine for service in info.services if service.spec_method is None), "")
    rows: list[dict[str, Inline]] = [
        {
            "load": wording.place(info, group.workload, group.load),
            "service": result.service.name,
            "over": reference.service.name,
            "output throughput": wording.ratio(result, reference),
            "note": "" if result.service.model == reference.service.model else "the model differs too",
        }
        for group in comparison.groups
        for result, reference in build_pairs(group, first)
        if result.over(reference)
    ]
    if not rows:
        return []
    meaning = "Speculation is off on both sides, so none of this difference is due to it."
    return [Paragraph(meaning), Table(rows, numeric=("output throughput",))]


def _row(result: Result) -> dict[str, Inline]:
    figures = {title: show(result) for title, show in _FIGURES.items()}
    return {"service": result.service.name, **figures, "baseline": result.service.baseline or ""}
