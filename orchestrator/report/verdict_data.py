"""verdict.json. Scripts depend on these keys."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from orchestrator.analysis.comparison import Comparison
from orchestrator.analysis.recommend import Recommendation
from orchestrator.analysis.score import lead, speedup
from orchestrator.analysis.verdict import Capacity, Sweep
from orchestrator.model.cell import Load

Data = dict[str, Any]


def verdict_data(comparison: Comparison, sweeps: Sequence[Sweep], text: list[str]) -> Data:
    info = comparison.info
    return {
        "name": info.name,
        "simulated": info.simulated,
        "text": text,
        "recommendations": [_recommendation(one) for sweep in sweeps for one in sweep.recommendations],
        "break_even": [
            {
                "workload": sweep.workload,
                "service": one.service.name,
                "ahead_at": _load(one.ahead_at),
                "behind_at": _load(one.behind_at),
                "estimate": one.estimate,
            }
            for sweep in sweeps
            for one in sweep.break_evens
        ],
        "best_single": [
            {
                "workload": sweep.workload,
                "service": single.service.name,
                "command": single.service.deploy_command,
                "losses": [_load(load) | {"loss": loss} for load, loss in single.losses],
            }
            for sweep in sweeps
            if (single := sweep.single)
        ],
        "schedules": [
            {
                "workload": sweep.workload,
                "service": one.service.name,
                one.option: one.ranges,
                "measured": False,
            }
            for sweep in sweeps
            if (one := sweep.schedule)
        ],
        "slo": info.slo and info.slo.model_dump(),
        "capacity": [_capacity(sweep.workload, one) for sweep in sweeps for one in sweep.capacities],
        "text_checks": [
            {
                "service": one.service.name,
                "workload": one.cell.workload,
                **_load(one.cell.load),
                **asdict(one.text),
            }
            for one in comparison.results
            if one.text
        ],
    }


def _load(load: Load | None) -> Data:
    return {"concurrency": load and load.concurrency, "request_rate": load and load.request_rate}


def _recommendation(one: Recommendation) -> Data:
    choice = one.choice
    gain = choice and speedup(choice)
    at_a_rate = one.group.load.request_rate is not None
    latency = lead(choice, choice.baseline) if at_a_rate and choice and choice.baseline else None
    return _load(one.group.load) | {
        "workload": one.group.workload,
        "outcome": one.outcome,
        "service": choice and choice.service.name,
        "gpu_model": choice and (";".join(choice.gpu_models) or None),
        "spec_method": choice and choice.service.spec_method,
        "spec_tokens": choice and choice.service.spec_tokens,
        "speedup": gain and gain.value,
        "speedup_low": gain and gain.low,
        "speedup_high": gain and gain.high,
        "steady_speedup": choice and choice.metrics.get("steady_speedup"),
        "latency_speedup": latency and latency.value,
        "unit": one.unit if choice else None,
        "leader": one.leader and one.leader.service.name,
        "tied_with": [result.service.name for result in one.tied_with],
        "ruled_out": one.barred,
        "warnings": [finding.code for finding in choice.findings]
        if choice
        else ["stall"] * bool(one.stalled) + ["gpu-differs"] * one.gpus_differ,
        "meets_slo": choice and choice.meets_slo,
        "command": choice and choice.service.deploy_command,
    }


def _capacity(workload: str, one: Capacity) -> Data:
    highest = one.highest
    goodput = highest.figures.metrics.get("goodput") if highest else None
    return (
        {"workload": workload, "service": one.service.name}
        | _load(highest.cell.load if highest else None)
        | {
            "goodput": goodput,
            "goodput_per_gpu": one.per_gpu(goodput),
            "load_per_gpu": one.per_gpu(highest.level if highest else None),
        }
    )
