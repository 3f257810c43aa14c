"""The verdict in sentences: the same in the report, the terminal and verdict.json."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby

from orchestrator.analysis.intervals import Ratio
from orchestrator.analysis.recommend import Recommendation
from orchestrator.analysis.result import Result
from orchestrator.analysis.score import lead
from orchestrator.analysis.verdict import Sweep
from orchestrator.model.run import RunInfo
from orchestrator.report.wording import listed, times

_MAX_NOTES = 2
_CLEARLY_FASTER = 1.2
_BASIS = {
    "launch": "Intervals are 95%, over separate starts of each server.",
    "pass": "Intervals are 95%, but cover one start of each server, so differences under 3% count as ties.",
    "once": "A figure without an interval was measured once: no difference in it is known to be real, "
    "and those under 3% count as ties.",
}


def sentences(info: RunInfo, sweeps: Sequence[Sweep]) -> list[str]:
    lines = []
    for sweep in sweeps:
        alike = groupby(sweep.recommendations, _answer)
        own = [_advice(list(run)) for _, run in alike]
        if sweep.single and len(own) > 1:
            load, loss = max(sweep.single.losses, key=lambda entry: entry[1])
            cost = f"at worst it loses {loss:.0%}, at {load}" if loss >= 0.005 else "it loses at no load"
            own.append(f"If one setting must serve every load, use {sweep.single.service.name}: {cost}.")
        lines += [f"Workload {sweep.workload}: {line}" for line in own] if len(info.workloads) > 1 else own
    each = [one for sweep in sweeps for one in sweep.recommendations]
    return [*lines, *_ruled_out(each)] or ["Nothing was measured."]


def basis(sweeps: Sequence[Sweep]) -> list[str]:
    units = {one.unit for sweep in sweeps for one in sweep.recommendations if one.choice}
    cells = [result for sweep in sweeps for one in sweep.recommendations for result in one.group.results]
    if cells and all(len(one.figures.passes) == 1 and one.figures.reports for one in cells):
        units.add("once")
    return [text for unit, text in _BASIS.items() if unit in units]


def _answer(one: Recommendation) -> tuple[object, ...]:
    """Neighbouring loads with the same answer share a sentence."""
    choice = one.choice and (one.choice.service.name, one.choice.meets_slo is False, _gain(one) is None)
    unknown_load = not (one.group.load.concurrency or one.group.load.request_rate)
    doubts = bool(one.stalled), _gpu_models(one)
    return one.outcome, choice, _hopeful(one), one.unit == "once", unknown_load, doubts


def _gpu_models(one: Recommendation) -> list[str]:
    """Those that stand in the way of a choice, or the one that it was made on where there are others."""
    every = sorted({model for result in one.group.results for model in result.gpu_models})
    if one.gpus_differ:
        return every
    return one.choice.gpu_models if one.choice and len(every) > 1 else []


def _advice(run: list[Recommendation]) -> str:
    first, loads = run[0], _loads(run)
    models = listed(_gpu_models(first))
    if first.gpus_differ:
        return f"At {loads}: inconclusive, measure again on one GPU model. These ran on {models}."
    loads += f", on {models}" if models else ""
    if first.outcome == "inconclusive" and not first.stalled:
        return f"At {loads}: inconclusive, as no speculative service was measured."
    if first.outcome == "inconclusive":
        stalled = listed(list(dict.fromkeys(one.service.name for each in run for one in each.stalled)))
        paces = "".join([note for each in run for one in each.stalled if (note := _pace(one))][:_MAX_NOTES])
        return f"At {loads}: inconclusive, measure again. The figures of {stalled} include a stall.{paces}"
    if first.outcome == "no-comparison":
        return f"At {loads}: nothing to compare, without a baseline and a rival on the same workload."
    if first.choice is None:
        return f"At {loads}: no service has a usable measurement."
    name = first.choice.service.name
    slo = " No service that could be deployed meets the SLO there." if first.choice.meets_slo is False else ""
    if any(one.has("unlike-baseline") for each in run for one in each.group.results):
        slo += " The sides were not measured alike (unlike-baseline), so confirm this first."
    if first.outcome == "speculation-off":
        return f"At {loads}: leave speculation off ({name}). {_why_off(run)}{slo}"
    return f"At {loads}: deploy {name}, {_why_deploy(run, first.choice)}.{_other_leaders(run)}{slo}"


def _pace(result: Result) -> str | None:
    """A stall of a few requests leaves the median alone."""
    if result.baseline is None or not result.same_gpu(result.baseline):
        return None
    ours, theirs = (one.figures.metrics.get("p50_tpot_ms") for one in (result, result.baseline))
    if not ours or not theirs or theirs < _CLEARLY_FASTER * ours:
        return None
    return (
        f" At {result.cell.load}, the median request of {result.service.name} decodes {theirs / ours:.1f} "
        f"times faster than the baseline's (TPOT {ours:.1f} ms against {theirs:.1f})."
    )


def _why_deploy(run: list[Recommendation], choice: Result) -> str:
    once = ", measured once" if run[0].unit == "once" else ""
    if choice.baseline is choice:
        return f"the baseline, which nothing was shown to beat{once}"
    gains = [times(gain) for one in run if (gain := _gain(one))]
    if not gains:
        return f"the pick of those measured{once}. With no baseline figure, its speedup is unknown"
    figures = listed(gains, most=len(gains))
    if choice.cell.load.request_rate is None:
        return f"for {figures} the baseline's throughput{once}"
    return f"which answers {figures} as fast as the baseline{once}"


def _why_off(run: list[Recommendation]) -> str:
    once = run[0].unit == "once"
    if leader := _hopeful(run[0]):
        doubt = "was measured once and is too small to trust" if once else "may be noise"
        return f"{leader} is ahead, but its lead {doubt}."
    rivals = [
        one
        for each in run
        for one in each.group.results
        if one.service.spec_method and one.service.name not in each.barred
    ]
    if not rivals:
        return "No speculative service could be considered."
    usable = "usable " if any(each.barred for each in run) else ""
    return f"No {usable}speculative service is faster{', measured once' if once else ''}."


def _hopeful(one: Recommendation) -> str | None:
    """A speculative service with the best figure, where the answer is still to leave speculation off."""
    leads = one.outcome == "speculation-off" and one.leader and one.leader.service.spec_method
    return one.leader.service.name if leads and one.leader else None


def _other_leaders(run: list[Recommendation]) -> str:
    return "".join([note for one in run if (note := _other_leader(one))][:_MAX_NOTES])


def _other_leader(one: Recommendation) -> str | None:
    leader, choice = one.leader, one.choice
    if not leader or not choice or leader is choice or not (ahead := lead(leader, choice)):
        return None
    once = ", measured once" if ahead.unit == "once" else ""
    smaller = (choice.service.spec_tokens or 0) < (leader.service.spec_tokens or 0)
    why = "a tie, which goes to the smaller k" if smaller else "not enough to prefer it"
    if choice.on_fewer_gpus(leader):
        why = "not enough for the GPUs that it adds"
    return f" At {one.group.load}, {leader.service.name} leads by {ahead.value - 1:.1%}{once}: {why}."


def _gain(one: Recommendation) -> Ratio | None:
    choice = one.choice
    return lead(choice, choice.baseline) if choice and choice.baseline else None


def _loads(run: list[Recommendation]) -> str:
    loads = [one.group.load for one in run]
    if len(loads) == 1:
        return str(loads[0])
    levels = listed([f"{load.request_rate or load.concurrency or 0:g}" for load in loads], most=len(loads))
    return f"concurrency {levels}" if loads[0].request_rate is None else f"{levels} requests/s"


def _ruled_out(each: Sequence[Recommendation]) -> Iterator[str]:
    """Only those with figures: failures have a section of their own."""
    places: dict[str, dict[str, int]] = defaultdict(lambda: defaultdict(int))
    for one in each:
        for result in [] if one.gpus_differ else one.group.results:
            if (result.throughput or result.mixes_gpus) and (reason := one.barred.get(result.service.name)):
                places[reason][result.service.name] += 1
    for reason, counts in places.items():
        where = "" if min(counts.values()) == len(each) else " at some loads"
        yield f"Ruled out{where} ({reason}): {listed(list(counts))}."
