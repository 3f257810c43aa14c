"""Whether more load still buys one service more throughput."""

from collections.abc import Sequence
from dataclasses import dataclass

from orchestrator.analysis.result import Result

_NEAR_BEST = 0.9
_MORE_LOAD = 1.25  # between closer loads, even perfect scaling would look flat


@dataclass(frozen=True)
class Saturation:
    saturated: bool
    at: Result  # the lowest load near the best throughput, or the highest load if it was still rising


def saturation(sweep: Sequence[Result]) -> Saturation | None:
    """The sweep is in order of load. None where it cannot tell."""
    usable = [one for one in sweep if one.throughput and not _held_by_client(one)]
    if not usable or usable[-1].level < _MORE_LOAD * usable[0].level:
        return None
    best = max(one.throughput or 0 for one in usable)
    knee = next(one for one in usable if (one.throughput or 0) >= _NEAR_BEST * best)
    if usable[-1].level >= _MORE_LOAD * knee.level:
        return Saturation(True, knee)
    return Saturation(False, usable[-1])


def _held_by_client(result: Result) -> bool:
    cap = result.cell.load.max_concurrency
    at_cap = cap is not None and result.figures.metrics.get("peak_concurrency", 0) >= cap
    return at_cap or result.has("concurrency-not-reached") or result.has("client-saturated")
