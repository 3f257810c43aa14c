"""The verdict in sentences: the same in the report, the terminal and verdict.json."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby

from orchestrator.analysis.recommend import Recommendation
from orchestrator.analysis.score import lead
from orchestrator.analysis.verdict import Sweep
from orchestrator.model.run import RunInfo
from orchestrator.report.wording import listed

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
            cost = f"it loses at most {loss:.0%}, at {load}" if loss >= 0.005 else "it loses nothing measured"
            own.append(f"If one setting must serve every load, use {sweep.single.service.name}: {cost}.")
        lines += [f"Workload {sweep.workload}: {line}" for line in own] if len(info.workloads) > 1 else own
    each = [one for sweep in sweeps for one in sweep.recommendations]
    return [*lines, *_ruled_out(each)] or ["Nothing was measured."]


def basis(sweeps: Sequence[Sweep]) -> list[str]:
    units = {one.unit for sweep in sweeps for one in sweep.recommendations if one.choice}
    return [text for unit, text in _BASIS.items() if unit in units]


def _answer(one: Recommendation) -> tuple[object, ...]:
    """Neighbouring loads with the same answer share a sentence."""
    return one.outcome, one.choice and one.choice.service.name, _hopeful(one), one.unit == "once"


def _advice(run: list[Recommendation]) -> str:
    first, loads = run[0], _loads(run)
    if first.outcome == "inconclusive":
        stalled = listed(list(dict.fromkeys(one.service.name for each in run for one in each.stalled)))
        return f"At {loads}: inconclusive, measure again. The figures of {stalled} include a stall."
    if first.choice is None:
        return f"At {loads}: no service has a usable measurement."
    name = first.choice.service.name
    if first.outcome == "speculation-off":
        return f"At {loads}: leave speculation off ({name}). {_why_off(run)}"
    once = ", measured once" if first.unit == "once" else ""
    gains = [_gain(one) for one in run]
    if None in gains:
        return f"At {loads}: deploy {name}, the best of those measured. There is no baseline figure to hold it against."
    what = "throughput" if first.group.load.request_rate is None else "speed from arrival to last token"
    figures = listed([f"{gain:.2f}×" for gain in gains], most=len(gains))
    return f"At {loads}: deploy {name}, for {figures} the baseline's {what}{once}.{_other_leaders(run)}"


def _why_off(run: list[Recommendation]) -> str:
    once = run[0].unit == "once"
    if leader := _hopeful(run[0]):
        doubt = "was measured once, and is too small to trust" if once else "may be noise"
        return f"{leader} is ahead, but its lead {doubt}."
    rivals = [
        one
        for each in run
        for one in each.group.results
        if one.service.spec_method and one.service.name not in each.barred
    ]
    if not rivals:
        return "No speculative service could be considered."
    return f"No speculative service that may win is ahead{', measured once' if once else ''}."


def _hopeful(one: Recommendation) -> str | None:
    """A speculative service with the best figure, where the answer is still to leave speculation off."""
    leads = one.outcome == "speculation-off" and one.leader and one.leader.service.spec_method
    return one.leader.service.name if leads and one.leader else None


def _other_leaders(run: list[Recommendation]) -> str:
    notes = [
        f" At {one.group.load}, {one.leader.service.name} leads it by {ahead.value - 1:.1%}, which is a tie."
        for one in run
        if one.leader
        and one.choice
        and one.leader is not one.choice
        and (ahead := lead(one.leader, one.choice))
    ]
    return "".join(notes[:2])


def _gain(one: Recommendation) -> float | None:
    found = one.choice and one.choice.baseline and lead(one.choice, one.choice.baseline)
    return found.value if found else None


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
        for result in one.group.results:
            if result.throughput and (reason := one.barred.get(result.service.name)):
                places[reason][result.service.name] += 1
    for reason, counts in places.items():
        where = "" if min(counts.values()) == len(each) else " at some loads"
        yield f"Ruled out{where}, as {reason}: {listed(list(counts))}."
