"""What the recommendations of one sweep (one workload, rising loads of one kind) say together."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

from orchestrator.analysis.recommend import Recommendation, recommend
from orchestrator.analysis.result import Result
from orchestrator.analysis.score import score
from orchestrator.model.cell import Load
from orchestrator.model.service import Service


@dataclass(frozen=True)
class BreakEven:
    service: Service
    ahead_at: Load
    behind_at: Load
    estimate: float  # interpolated between the two, on a logarithmic load


@dataclass(frozen=True)
class Single:
    """The one setting whose worst loss is smallest."""

    service: Service
    losses: list[tuple[Load, float]]  # the share lost against each load's recommendation


@dataclass(frozen=True)
class Schedule:
    """A draft length by batch size. Each k was measured, but never the schedule itself."""

    service: Service  # the one with the largest k, whose command the option is added to
    option: str
    ranges: list[tuple[int, int, int]]  # first batch size, last batch size, k


def break_evens(sweep: Sequence[Recommendation]) -> list[BreakEven]:
    """Where a service that has beaten its baseline falls behind it, between two neighbouring loads."""
    found = []
    proven: dict[str, None] = {}  # kept over loads at which the lead has shrunk to a tie
    for lower, higher in pairwise(sweep):
        proven |= dict.fromkeys(one.service.name for one in lower.gains)
        for name in proven:
            ahead, behind = _result(lower, name), _result(higher, name)
            if not ahead or not behind or not ahead.level or not ahead.same_gpu(behind):
                continue
            before, after = _gain(ahead), _gain(behind)
            if before and after and after < 1 <= before:
                share = math.log(before) / math.log(before / after)
                estimate = ahead.level * (behind.level / ahead.level) ** share
                found.append(BreakEven(ahead.service, ahead.cell.load, behind.cell.load, estimate))
    return found


def best_single(sweep: Sequence[Recommendation]) -> Single | None:
    """None unless every load has an answer."""
    choices = [one.choice for one in sweep if one.choice]
    if len(sweep) < 2 or len(choices) < len(sweep) or not _one_gpu_model(sweep):
        return None
    proven = [*choices, *(gain for one in sweep for gain in one.gains)]
    plain = [one for one in sweep[0].group.results if one.service.spec_method is None]
    options = []
    for name, service in {one.service.name: one.service for one in [*proven, *plain]}.items():
        scores = [score(own) or 0 for one in sweep if name not in one.barred and (own := _result(one, name))]
        if len(scores) == len(sweep):
            pairs = zip(choices, scores, strict=True)
            losses = [(best.cell.load, max(0.0, 1 - own / (score(best) or own))) for best, own in pairs]
            options.append(Single(service, losses))
    return min(
        options,
        key=lambda one: (max(loss for _, loss in one.losses), one.service.spec_tokens or 0),
        default=None,
    )


def schedule(sweep: Sequence[Recommendation]) -> Schedule | None:
    """For the method that is recommended most often, if its engine can vary k and the best k does vary."""
    chosen = [one.choice.service for one in sweep if one.choice and one.choice.service.spec_tokens]
    families = Counter(_family(service) for service in chosen if service.traits.schedule_option)
    if not families or not all(one.group.load.concurrency for one in sweep) or not _one_gpu_model(sweep):
        return None
    family = families.most_common(1)[0][0]
    baseline = next(service.baseline for service in chosen if _family(service) == family)
    ranges: list[tuple[int, int, int]] = []
    picks = []
    for whole in sweep:
        members = [
            one
            for one in whole.group.results
            if _family(one.service) == family
            or (one.service.name == baseline and not one.service.spec_method)
        ]
        group = replace(whole.group, results=members)
        if (pick := recommend(group, whole.barred).choice) is None:
            return None
        picks.append(pick.service)
        # Between two measured loads, the higher one's k applies: it is the cautious one.
        k, last = pick.service.spec_tokens or 0, group.load.concurrency or 0
        if ranges and ranges[-1][2] == k:
            ranges[-1] = (ranges[-1][0], last, k)
        else:
            ranges.append((ranges[-1][1] + 1 if ranges else 1, last, k))
    longest = max(picks, key=lambda service: service.spec_tokens or 0)
    option = longest.traits.schedule_option
    return Schedule(longest, option, ranges) if option and len(ranges) > 1 else None


def _one_gpu_model(sweep: Sequence[Recommendation]) -> bool:
    return len({model for one in sweep if one.choice for model in one.choice.gpu_models}) < 2


def _family(service: Service) -> tuple[str, str | None]:
    return service.engine, service.variant or service.spec_method


def _result(recommendation: Recommendation, service: str) -> Result | None:
    return next((one for one in recommendation.group.results if one.service.name == service), None)


def _gain(result: Result) -> float | None:
    baseline = result.baseline
    if (
        baseline is None
        or result.figures.stalled
        or baseline.figures.stalled
        or not result.same_gpu(baseline)
    ):
        return None
    ours, theirs = score(result), score(baseline)
    return ours / theirs if ours and theirs else None
