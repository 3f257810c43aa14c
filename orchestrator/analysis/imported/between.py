"""Checks that take an imported cell and another."""

import math
from collections.abc import Sequence

from orchestrator.analysis.imported.reading import mean_tokens, sent
from orchestrator.analysis.result import Result
from orchestrator.model.run import RunInfo

OWN_TOOL = "orchestrate"
SAME_PROMPTS = 0.1  # the most that two mean prompt lengths may differ by


def same_prompts(result: Result, results: Sequence[Result]) -> str | None:
    """Unlike lengths were asked for, and the same tokens were sent."""
    for one in result.figures.reports:
        asked, total = one.settings.input_tokens, one.figures.get("total_input_tokens")
        lengths = {
            other.settings.input_tokens
            for each in results
            for other in each.figures.reports
            if other.settings.input_tokens
            and other.figures.get("total_input_tokens") == total
            and sent(other) == sent(one)
        }
        if asked and total and len(lengths) > 1:
            *rest, last = sorted(lengths)
            return f"input lengths {', '.join(map(str, rest))} and {last} all gave {total:,.0f} input tokens"
    return None


def unlike_baseline(info: RunInfo, result: Result) -> str | None:
    baseline = result.baseline
    if not baseline or not result.speedup or not (result.figures.reports or baseline.figures.reports):
        return None
    ours, theirs = _facts(info, result), _facts(info, baseline)
    unlike = [
        f"{name} ({ours[name]} against {theirs[name]})"
        for name in ours
        if None not in (ours[name], theirs.get(name)) and ours[name] != theirs[name]
    ]
    own, other = _prompt_length(result), _prompt_length(baseline)
    if own and other and not math.isclose(own, other, rel_tol=SAME_PROMPTS):
        unlike.append(f"mean input tokens ({own:,.0f} against {other:,.0f})")
    return f"it differs from {baseline.service.name} in {', '.join(unlike)}" if unlike else None


def _facts(info: RunInfo, result: Result) -> dict[str, object]:
    """None is unknown, and so no difference."""
    facts: dict[str, object] = {"tool": OWN_TOOL, "model": result.service.model}
    if reports := result.figures.reports:
        count = sent(reports[0])
        flags = [
            f"{name}={value}" for name, value in result.service.options.items() if "speculative" not in name
        ]
        facts["server flags"] = " ".join(flags) or "the defaults" if info.kind == "import" else None
        facts |= {"tool": reports[0].tool, "prompt count": count and round(count)}
        return facts | reports[0].settings.model_dump(exclude={"num_prompts"})
    counts = [one.totals.request_count for one in result.figures.passes]
    return facts | {"prompt count": max(counts)} | info.workloads[result.cell.workload].model_dump()


def _prompt_length(result: Result) -> float | None:
    reports = result.figures.reports
    return mean_tokens(reports[0], "input") if reports else result.figures.metrics.get("mean_input_tokens")
