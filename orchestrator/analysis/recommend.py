"""Which service to deploy at one load."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from orchestrator.analysis.comparison import Group
from orchestrator.analysis.intervals import Ratio, Unit, real_differences
from orchestrator.analysis.result import Result
from orchestrator.analysis.score import lead, score

_BARRING_CODES = {
    "spec-inactive": "speculation inactive",
    "tokens-estimated": "tokens not counted",
}
_NOT_MEASURED = "not measured"
_MISSES_SLO = "misses the SLO"
_MIXED_GPUS, _OTHER_GPU = "passes on several GPU models", "ran on another GPU model"
_CLEARLY_SLOWER = 1.1

Outcome = Literal["deploy", "speculation-off", "inconclusive", "no-result", "no-comparison"]


@dataclass(frozen=True)
class Recommendation:
    group: Group
    outcome: Outcome
    choice: Result | None = None
    leader: Result | None = None  # the best figure among those that may win, significant or not
    tied_with: list[Result] = field(default_factory=list)
    gains: list[Result] = field(default_factory=list)  # shown to beat their baselines
    unit: Unit = "once"  # the weakest kind of repetition that the choice rests on
    barred: dict[str, str] = field(default_factory=dict)  # by service: why it cannot win
    stalled: list[Result] = field(default_factory=list)  # what makes it inconclusive
    gpus_differ: bool = False  # or this does


def recommend(group: Group, ruled_out: Mapping[str, str]) -> Recommendation:
    """`ruled_out` gives the services that cannot win for a reason from outside this load."""
    results = group.results
    barred = _barred(results, ruled_out)
    eligible = [one for one in results if one.service.name not in barred]
    if not group.comparable:
        return Recommendation(group, "no-comparison")
    if not eligible and not {_MIXED_GPUS, _OTHER_GPU}.isdisjoint(barred.values()):
        return Recommendation(group, "inconclusive", barred=barred, gpus_differ=True)
    if not eligible:
        return Recommendation(group, "no-result", barred=barred)
    rivals = [one.service.name for one in results if one.service.spec_method]
    if rivals and all(barred.get(name) == _NOT_MEASURED for name in rivals):
        return Recommendation(group, "inconclusive", barred=barred)
    gains = _gains(eligible)
    contenders = _contenders(eligible, gains)
    front = _best(contenders)
    level = [front, *_ties(front, contenders)]
    leanest = [one for one in level if not any(other.on_fewer_gpus(one) for other in level)]
    choice = min(leanest, key=lambda one: (_k(one), -(score(one) or 0)))
    # A stall may be the very reason that a service missed the SLO.
    candidates = [one for one in results if barred.get(one.service.name) in (None, _MISSES_SLO)]
    if stalled := _stalls_that_matter(choice, candidates):
        return Recommendation(group, "inconclusive", leader=_best(eligible), barred=barred, stalled=stalled)
    tied = {one.service.name for one in [*level, *_ties(choice, eligible)]} - {choice.service.name}
    # A gain and its baseline are no tie, whatever a test among more services says.
    tied -= {choice.service.baseline} if _among(choice, gains) else set()
    return Recommendation(
        group,
        "speculation-off" if choice.service.spec_method is None else "deploy",
        choice=choice,
        leader=_best(eligible),
        tied_with=[one for one in eligible if one.service.name in tied],
        gains=gains,
        unit=_unit(choice, eligible),
        barred=barred,
    )


def _barred(results: Sequence[Result], ruled_out: Mapping[str, str]) -> dict[str, str]:
    barred = {
        one.service.name: reason
        for one in results
        if (reason := _obstacle(one) or ruled_out.get(one.service.name))
    }
    barred |= _on_other_gpus([one for one in results if one.service.name not in barred])
    rest = [one for one in results if one.service.name not in barred]
    if any(one.meets_slo for one in rest):
        barred |= {one.service.name: _MISSES_SLO for one in rest if one.meets_slo is False}
    return barred


def _on_other_gpus(results: Sequence[Result]) -> dict[str, str]:
    """The choice is made on the model that has the most speedups. Without one such, nothing may win."""
    if len({model for one in results for model in one.gpu_models}) < 2:
        return {}
    measured = [one for one in results if one.speedup and one.baseline is not one]
    counts = Counter(model for one in measured for model in one.gpu_models)
    most = [model for model, count in counts.items() if count == max(counts.values())]
    return {
        one.service.name: _MIXED_GPUS if one.mixes_gpus else _OTHER_GPU
        for one in results
        if len(most) != 1 or one.gpu_models not in (most, [])
    }


def _obstacle(result: Result) -> str | None:
    if result.status == "failed":
        return "failed"
    if not score(result) and not result.mixes_gpus:
        return _NOT_MEASURED
    return next((reason for code, reason in _BARRING_CODES.items() if result.has(code)), None)


def _gains(eligible: Sequence[Result]) -> list[Result]:
    pairs = [(one, _over_baseline(one)) for one in eligible if one.service.spec_method is not None]
    tested = [(one, ratio) for one, ratio in pairs if ratio]
    real = real_differences([ratio for _, ratio in tested])
    return [one for (one, ratio), is_real in zip(tested, real, strict=True) if is_real and ratio.value > 1]


def _over_baseline(result: Result) -> Ratio | None:
    baseline = result.baseline
    if baseline is None or baseline is result or baseline.has("tokens-estimated"):
        return None
    return lead(result, baseline)


def _contenders(eligible: Sequence[Result], gains: Sequence[Result]) -> list[Result]:
    """Speculation has to earn its place against a baseline that could be deployed instead."""
    beaten = {one.service.baseline for one in gains}
    return [
        one
        for one in eligible
        if one.service.name not in beaten
        and (
            one.service.spec_method is None
            or one.baseline is one
            or _among(one, gains)
            or not _among(one.baseline, eligible)
        )
    ]


def _ties(reference: Result, results: Sequence[Result]) -> list[Result]:
    others = [(one, ratio) for one in results if one is not reference and (ratio := lead(reference, one))]
    real = real_differences([ratio for _, ratio in others])
    return [one for (one, _), is_real in zip(others, real, strict=True) if not is_real]


def _stalls_that_matter(choice: Result, candidates: Sequence[Result]) -> list[Result]:
    """A stall may hide a rival's win, unless its median request was clearly slower anyway."""
    pace = choice.figures.metrics.get("p50_tpot_ms")

    def could_win(rival: Result) -> bool:
        if rival.figures.reports:  # without records, nothing shows that the median request escaped it
            return True
        theirs = rival.figures.metrics.get("p50_tpot_ms")
        return not pace or not theirs or theirs < _CLEARLY_SLOWER * pace

    involved = [one for one in candidates if one is choice or one is choice.baseline or could_win(one)]
    return [one for one in involved if one.figures.stalled]


def _unit(choice: Result, eligible: Sequence[Result]) -> Unit:
    baseline = choice.baseline if choice.baseline and choice.baseline is not choice else None
    rivals = [baseline] if baseline and score(baseline) else eligible
    units = {ratio.unit for one in rivals if (ratio := lead(choice, one))}
    return "once" if "once" in units else "pass" if "pass" in units else "launch"


def _best(results: Sequence[Result]) -> Result:
    return max(results, key=lambda one: score(one) or 0)


def _k(result: Result) -> float:
    """An unknown k wins no tie."""
    return 0 if result.service.spec_method is None else result.service.spec_tokens or float("inf")


def _among(result: Result | None, results: Sequence[Result]) -> bool:
    return any(result is one for one in results)
