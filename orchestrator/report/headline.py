"""The few plain lines on which the terminal ends."""

import textwrap

from orchestrator.analysis.comparison import Comparison, Group
from orchestrator.analysis.verdict import Sweep
from orchestrator.report import verdict_text, wording
from orchestrator.report.sections.problems import failures
from orchestrator.report.sections.sweep import is_lone_server, saturation_lines

_MAX_FAILURES = 5
_MAX_ERROR_LENGTH = 400


def headline(comparison: Comparison, sweeps: list[Sweep]) -> list[str]:
    """Failures, then the verdict."""
    info, failed = comparison.info, failures(comparison)
    lines = [
        f"{one.service} {one.status} at {'; '.join(one.places)}: "
        f"{textwrap.shorten(one.error, _MAX_ERROR_LENGTH)}"
        for one in failed[:_MAX_FAILURES]
    ]
    if len(failed) > _MAX_FAILURES:
        lines.append(f"The report lists {len(failed) - _MAX_FAILURES} more.")
    if codes := sorted({finding.code for result in comparison.results for finding in result.findings}):
        lines.append(f"Warnings, explained in the report: {', '.join(codes)}.")
    if is_lone_server(comparison):
        lines += [
            f"{wording.place(info, one.workload, one.load)}: {_alone(one)}" for one in comparison.groups
        ]
        lines += saturation_lines(comparison)
    else:
        lines += verdict_text.sentences(info, sweeps)
    return [wording.marked(info, wording.one_line(line)) for line in lines]


def _alone(group: Group) -> str:
    result = group.results[0]
    if not result.throughput:
        return "no usable measurement"
    latencies = {"TTFT": "p50_ttft_ms", "TPOT": "p50_tpot_ms", "wait in the client": "p50_wait_ms"}
    metrics = result.figures.metrics
    medians = [
        f"{name} p50 {wording.number(metrics[key])} ms" for name, key in latencies.items() if key in metrics
    ]
    return ", ".join([f"output tokens/s {wording.throughput(result)}", *medians])
