"""What a reader must know before trusting the figures: failures, warnings and notes."""

from dataclasses import dataclass, field

from orchestrator.analysis.comparison import Comparison
from orchestrator.analysis.gpu_models import pass_model
from orchestrator.analysis.result import Result
from orchestrator.model.run import RunInfo
from orchestrator.model.warning import CATALOGUE
from orchestrator.report import wording
from orchestrator.report.document import Block, Bullets, Heading, Inline, Link, Paragraph, Table


@dataclass
class Failure:
    """The cells of one service that one cause cost."""

    service: str
    status: str
    error: str
    log_file: str | None
    places: list[str] = field(default_factory=list)


def failures(comparison: Comparison) -> list[Failure]:
    found: dict[tuple[str, str, str, str | None], Failure] = {}
    for result in comparison.results:
        if error := result.error:
            key = result.service.name, result.status, error, _log_file(comparison.info, result)
            place = wording.place(comparison.info, result.cell.workload, result.cell.load)
            found.setdefault(key, Failure(*key)).places.append(place)
    return list(found.values())


def failure_table(comparison: Comparison) -> list[Block]:
    rows: list[dict[str, Inline]] = [
        {
            "service": one.service,
            "load": "; ".join(one.places),
            "status": one.status,
            "reason": one.error,
            "server log": Link(one.log_file, one.log_file) if one.log_file else "",
        }
        for one in failures(comparison)
    ]
    return [Table(rows)]


def warnings(comparison: Comparison) -> list[Block]:
    blocks: list[Block] = []
    for code in CATALOGUE:
        found = [
            (f"{_cell(comparison.info, result)}: {finding.message}", finding.advice)
            for result in comparison.results
            for finding in result.findings
            if finding.code == code
        ]
        if found:
            blocks += [Heading(code, level=3), Bullets([item for item, _ in found])]
            blocks += [Paragraph(" ".join(one)) for one in dict.fromkeys(advice for _, advice in found)]
    return blocks


def first_findings(comparison: Comparison) -> list[str]:
    """One of each code, for the terminal."""
    lines: dict[str, list[str]] = {}
    for result in comparison.results:
        for finding in result.findings:
            line = f"{finding.code}: {_cell(comparison.info, result)}: {finding.message}."
            lines.setdefault(finding.code, []).append(line)
    return [first + (f" The report has {len(rest)} more." if rest else "") for first, *rest in lines.values()]


def notes(comparison: Comparison) -> list[Block]:
    info = comparison.info
    items = info.notes + [
        f"Workload {name}: {note}" if len(info.workloads) > 1 else note
        for name, workload in info.workloads.items()
        for note in workload.notes
    ]
    items += [
        f"{service.name} runs {service.model}, and its baseline {baseline.name} runs {baseline.model}. "
        "Its speedup includes any difference between the two models."
        for service in info.services
        for baseline in info.services
        if baseline.name == service.baseline and service.model and baseline.model not in (None, service.model)
    ]
    items += _gpu_notes(comparison)
    return [Bullets(items)] if items else []


def _gpu_notes(comparison: Comparison) -> list[str]:
    if len(models := comparison.gpu_models) > 1:
        return [
            f"This run used {wording.listed(models)}. No ratio or choice crosses GPU models, "
            "and figures that stand side by side may differ for that reason alone."
        ]
    passes = [one for result in comparison.results for one in result.cell.kept_passes if one.gpus]
    nodes = {one.node for one in passes}
    if len(nodes) > 1 and not all(pass_model(comparison.info, one) for one in passes):
        return [f"NVML did not name every GPU of the {len(nodes)} nodes. Speedups take them to be one model."]
    return []


def _cell(info: RunInfo, result: Result) -> str:
    return f"{result.service.name} at {wording.place(info, result.cell.workload, result.cell.load)}"


def _log_file(info: RunInfo, result: Result) -> str | None:
    """Of the launch that most likely saw the failure."""
    launches = [one for one in info.launches if one.service == result.service.name and one.log_file]
    broken = [one for one in launches if one.error] if result.cell.error else []
    rounds = {one.launch for one in result.figures.passes if one.totals.fail_count}
    suspects = broken or [one for one in launches if one.index in rounds] or launches
    return suspects[-1].log_file if suspects else None
