"""The first screen: the verdict, in a few sentences and one small table."""

from orchestrator.analysis.comparison import Comparison
from orchestrator.analysis.recommend import Recommendation
from orchestrator.analysis.score import lead
from orchestrator.analysis.verdict import Sweep
from orchestrator.model.run import RunInfo
from orchestrator.report import verdict_text, wording
from orchestrator.report.document import Block, Bullets, Heading, Inline, Paragraph, Table


def opening(comparison: Comparison) -> list[Block]:
    info, results = comparison.info, comparison.results
    measured = sum(result.status == "ok" for result in results)
    blocks: list[Block] = [Heading(wording.marked(info, info.name), level=1)]
    if info.simulated:
        warning = "a simulated server stood in for every engine. These figures say nothing about real ones."
        blocks.append(Paragraph(wording.marked(info, warning)))
    if measured < len(results):
        blocks.append(
            Paragraph(f"Only {measured} of {len(results)} cells were measured in full: see Failures.")
        )
    return blocks


def verdict(info: RunInfo, sweeps: list[Sweep]) -> list[Block]:
    rows = [_row(info, one) for sweep in sweeps for one in sweep.recommendations]
    blocks: list[Block] = [
        Bullets(verdict_text.sentences(info, sweeps)),
        Table(rows, numeric=("speedup", "at steady state", "latency speedup")),
    ]
    basis = verdict_text.basis(sweeps)
    return [*blocks, Paragraph(" ".join(basis))] if basis else blocks


def _row(info: RunInfo, one: Recommendation) -> dict[str, Inline]:
    load, choice = wording.place(info, one.group.workload, one.group.load), one.choice
    if choice is None:
        reasons = {"inconclusive": "inconclusive", "no-comparison": "nothing to compare"}
        return {"load": load, "deploy": reasons.get(one.outcome, "no usable measurement")}
    baseline = choice.baseline if choice.baseline is not choice else None
    drains = baseline and (choice.has("drain-tail") or baseline.has("drain-tail"))
    steady = choice.metrics.get("steady_speedup") if drains else None
    latency = lead(choice, baseline) if baseline and one.group.load.request_rate else None
    return {
        "load": load,
        "deploy": choice.service.name + (" (misses the SLO)" if choice.meets_slo is False else ""),
        "speedup": wording.ratio(choice, choice.baseline) if choice.baseline else "",
        "at steady state": f"{steady:.2f}×" if steady else "",
        "latency speedup": wording.times(latency) if latency else "",
        "tied with": wording.listed([result.service.name for result in one.tied_with], most=3),
    }
