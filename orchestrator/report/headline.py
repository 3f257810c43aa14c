"""The few plain lines on which the terminal ends."""

import textwrap

from orchestrator.analysis.comparison import Comparison, Group
from orchestrator.report import wording
from orchestrator.report.sections.problems import failures
from orchestrator.report.sections.sweep import is_lone_server, saturation_lines

_MAX_FAILURES = 5
_MAX_ERROR_LENGTH = 200


def headline(comparison: Comparison) -> list[str]:
    info = comparison.info
    lone = is_lone_server(comparison)
    describe = _alone if lone else _best
    lines = [
        f"{wording.place(info, group.workload, group.load)}: {describe(group)}" for group in comparison.groups
    ] or ["Nothing was measured."]
    if lone:
        lines += saturation_lines(comparison)
    failed = failures(comparison)
    for one in failed[:_MAX_FAILURES]:
        reason = textwrap.shorten(one.error, _MAX_ERROR_LENGTH)
        lines.append(f"{one.service} {one.status} at {'; '.join(one.places)}: {reason}")
    if len(failed) > _MAX_FAILURES:
        lines.append(f"The report lists {len(failed) - _MAX_FAILURES} more.")
    return [wording.marked(info, wording.one_line(line)) for line in lines]


def _alone(group: Group) -> str:
    result = group.best
    if result is None:
        return "no usable measurement"
    latencies = {"TTFT": "p50_ttft_ms", "TPOT": "p50_tpot_ms", "wait in the client": "p50_wait_ms"}
    metrics = result.figures.metrics
    medians = [
        f"{name} p50 {wording.number(metrics[key])} ms" for name, key in latencies.items() if key in metrics
    ]
    return ", ".join([f"output tokens/s {wording.throughput(result)}", *medians])


def _best(group: Group) -> str:
    best = group.best
    if best is None:
        return "no usable measurement"
    text = f"best is {best.service.name}, output tokens/s {wording.throughput(best)}"
    if best.baseline and best.baseline is not best and best.speedup:
        text += f", {wording.ratio(best, best.baseline)} over {best.baseline.service.name}"
    return text
