"""The first screen for a server that was measured alone: load against throughput and latency."""

from orchestrator.analysis.comparison import Comparison, sweeps
from orchestrator.analysis.result import Result
from orchestrator.analysis.saturation import saturation
from orchestrator.report import wording
from orchestrator.report.document import Block, Paragraph
from orchestrator.report.sections import tables


def is_lone_server(comparison: Comparison) -> bool:
    return comparison.info.kind == "bench" and len(comparison.info.services) == 1


def by_load(comparison: Comparison) -> list[Block]:
    results = [result for group in comparison.groups for result in group.results]
    if not any(result.figures.metrics for result in results):
        return [Paragraph("No load has a usable measurement.")]
    labels = [wording.place(comparison.info, one.cell.workload, one.cell.load) for one in results]
    table = tables.figure_table("load", labels, results)
    return [table, *map(Paragraph, saturation_lines(comparison)), Paragraph(tables.legend(results))]


def saturation_lines(comparison: Comparison) -> list[str]:
    several = len(comparison.info.workloads) > 1
    return [
        f"Workload {sweep[0].cell.workload}: {_sentence(sweep)}" if several else _sentence(sweep)
        for sweep in sweeps(comparison.results)
        if any(result.throughput for result in sweep)
    ]


def _sentence(sweep: list[Result]) -> str:
    found = saturation(sweep)
    if found is None:
        loads = "rates" if sweep[0].cell.load.request_rate else "concurrencies"
        return f"Whether throughput has saturated is unknown: that takes two usable {loads}, well apart."
    where = f"{found.at.cell.load}, with output tokens/s {wording.throughput(found.at)}"
    if not found.saturated:
        return f"Throughput was still rising at {where}."
    text = f"Throughput saturated at {where}: within 10% of the best at any load."
    if any(one.has("client-saturated") for one in sweep if one.level >= found.at.level):
        text += " The limit may be the client's, not the server's."
    return text
