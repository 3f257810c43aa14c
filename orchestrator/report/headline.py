"""The few plain lines on which the terminal ends."""

import textwrap

from orchestrator.analysis.comparison import Comparison, Group
from orchestrator.report import wording
from orchestrator.report.sections.problems import failures

_MAX_FAILURES = 5
_MAX_ERROR_LENGTH = 200


def headline(comparison: Comparison) -> list[str]:
    info = comparison.info
    lines = [
        f"{wording.place(info, group.workload, group.load)}: {_best(group)}" for group in comparison.groups
    ] or ["Nothing was measured."]
    failed = failures(comparison)
    for one in failed[:_MAX_FAILURES]:
        reason = textwrap.shorten(one.error, _MAX_ERROR_LENGTH)
        lines.append(f"{one.service} {one.status} at {'; '.join(one.places)}: {reason}")
    if len(failed) > _MAX_FAILURES:
        lines.append(f"The report lists {len(failed) - _MAX_FAILURES} more.")
    return [wording.marked(info, wording.one_line(line)) for line in lines]


def _best(group: Group) -> str:
    best = group.best
    if best is None:
        return "no usable measurement"
    text = f"best is {best.service.name}, output tokens/s {wording.throughput(best)}"
    if best.baseline and best.baseline is not best and best.speedup:
        text += f", {wording.ratio(best, best.baseline)} over {best.baseline.service.name}"
    return text
