"""What to deploy: at each load, and across the loads of each workload."""

from dataclasses import dataclass
from itertools import groupby

from orchestrator.analysis.across import BreakEven, Schedule, Single, best_single, break_evens, schedule
from orchestrator.analysis.comparison import Comparison
from orchestrator.analysis.recommend import Recommendation, recommend
from orchestrator.analysis.result import Result
from orchestrator.model.service import Service


@dataclass(frozen=True)
class Capacity:
    service: Service
    highest: Result | None  # the highest load measured that meets the SLO

    def per_gpu(self, amount: float | None) -> float | None:
        return amount / self.service.gpu_count if amount is not None and self.service.gpu_count else None


@dataclass(frozen=True)
class Sweep:
    """One workload, at rising loads of one kind."""

    workload: str
    recommendations: list[Recommendation]
    break_evens: list[BreakEven]
    single: Single | None
    schedule: Schedule | None
    capacities: list[Capacity]  # empty without an SLO


def decide(comparison: Comparison) -> list[Sweep]:
    # A service that changes the text at one load is not to be trusted at another.
    diverging = {
        one.service.name: "text diverges" for one in comparison.results if one.has("outputs-diverge")
    }
    sweeps = []
    by_kind = groupby(comparison.groups, lambda group: (group.workload, group.load.request_rate is None))
    for (workload, _), groups in by_kind:
        each = [recommend(group, diverging) for group in groups]
        sweeps.append(
            Sweep(workload, each, break_evens(each), best_single(each), schedule(each), _capacities(each))
        )
    return sweeps


def _capacities(sweep: list[Recommendation]) -> list[Capacity]:
    judged = [one for each in sweep for one in each.group.results if one.meets_slo is not None]
    highest = {one.service.name: one for one in judged if one.meets_slo}
    services = {one.service.name: one.service for one in judged}
    return [Capacity(service, highest.get(name)) for name, service in services.items()]
