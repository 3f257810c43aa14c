"""What services are ranked by: throughput at a concurrency, and latency at a request rate.

At a set rate, every service that keeps up has the same throughput.
"""

import math
from statistics import fmean, stdev

from orchestrator.analysis.intervals import Ratio, Sample, ratio
from orchestrator.analysis.result import Result


def score(result: Result) -> float | None:
    """More is better."""
    if not result.throughput or result.cell.load.request_rate is None:
        return result.throughput
    metrics = result.figures.metrics
    latency = metrics.get("mean_e2e_from_arrival_ms") or metrics.get("mean_e2e_ms")
    if not latency and (speeds := _speeds(result)):
        latency = fmean(1 / one.value for one in speeds)
    return 1 / latency if latency else None


def score_error(result: Result) -> float | None:
    """The standard error of the score's logarithm, from the scatter of the passes."""
    samples = _throughputs(result) if result.cell.load.request_rate is None else _speeds(result)
    logs = [math.log(one.value) for one in samples]
    return stdev(logs) / math.sqrt(len(logs)) if len(logs) > 1 else None


def lead(ours: Result, theirs: Result) -> Ratio | None:
    if not ours.same_gpu(theirs):
        return None
    if ours.cell.load.request_rate is None:
        return throughput_ratio(ours, theirs)
    mine, other = score(ours), score(theirs)
    return ratio(mine / other, _speeds(ours), _speeds(theirs)) if mine and other else None


def throughput_ratio(ours: Result, theirs: Result) -> Ratio | None:
    value = ours.over(theirs)
    return None if value is None else ratio(value, _throughputs(ours), _throughputs(theirs))


def speedup(result: Result) -> Ratio | None:
    """A baseline's own is exactly 1, with no interval."""
    if result.baseline is None or result.speedup is None:
        return None
    return Ratio(1.0) if result.baseline is result else throughput_ratio(result, result.baseline)


def _throughputs(result: Result) -> list[Sample]:
    return [Sample(one.launch, rate) for one in result.figures.passes if (rate := one.output_throughput)]


def _speeds(result: Result) -> list[Sample]:
    return [
        Sample(one.launch, 1 / one.mean_latency_ms) for one in result.figures.passes if one.mean_latency_ms
    ]
