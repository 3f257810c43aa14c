"""The first screen: what was run, and the best service at each load."""

from orchestrator.analysis.comparison import Comparison, Group
from orchestrator.model.run import RunInfo
from orchestrator.report import wording
from orchestrator.report.document import Block, Heading, Inline, Paragraph, Table


def opening(comparison: Comparison) -> list[Block]:
    info, results = comparison.info, comparison.results
    measured = sum(result.status == "ok" for result in results)
    blocks: list[Block] = [Heading(wording.marked(info, info.name), level=1)]
    if info.simulated:
        warning = "a simulated server stood in for every engine. These figures say nothing about real ones."
        blocks.append(Paragraph(wording.marked(info, warning)))
    return [*blocks, Paragraph(f"Cells measured in full: {measured} of {len(results)}.")]


def best(comparison: Comparison) -> list[Block]:
    groups = comparison.groups
    if not any(group.best for group in groups):
        return [Paragraph("No service has a usable measurement.")]
    meaning = "Best is the highest output throughput measured. A small lead may be noise."
    if any(group.load.request_rate for group in groups):
        meaning += (
            " At a set request rate, all services that keep up have about the same throughput:"
            " compare their latencies below."
        )
    rows = [_row(comparison.info, group) for group in groups]
    return [Table(rows, numeric=("output tokens/s", "speedup")), Paragraph(meaning)]


def _row(info: RunInfo, group: Group) -> dict[str, Inline]:
    load, winner = wording.place(info, group.workload, group.load), group.best
    if winner is None:
        return {"load": load, "best service": "no usable measurement"}
    return {
        "load": load,
        "best service": winner.service.name,
        "output tokens/s": wording.throughput(winner),
        "speedup": wording.ratio(winner, winner.baseline) if winner.baseline else "",
        "over": winner.service.baseline or "",
    }
