"""Reduces a cell's request records to figures, defined as `vllm bench serve` defines them."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np

from orchestrator.model.cell import Pass
from orchestrator.model.request import Request


@dataclass(frozen=True)
class Totals:
    """Of one pass, or of several pooled. None is unknown."""

    success_count: int | None = None
    fail_count: int | None = None
    duration_s: float | None = None
    input_tokens: int | None = None
    output_tokens: int | None = None

    @property
    def request_count(self) -> int:
        return (self.success_count or 0) + (self.fail_count or 0)

    def per_second(self, amount: int | None) -> float | None:
        if amount is None or not self.duration_s or not self.success_count:
            return None
        return amount / self.duration_s


@dataclass(frozen=True)
class PassFigures:
    launch: int
    totals: Totals

    @property
    def output_throughput(self) -> float | None:
        return self.totals.per_second(self.totals.output_tokens)


@dataclass(frozen=True)
class Figures:
    """All that is kept of a cell's requests. Later steps read only this, so it need not come from records."""

    totals: Totals = Totals()
    metrics: dict[str, float] = field(default_factory=dict)  # by summary key; an unknown one is absent
    passes: list[PassFigures] = field(default_factory=list)
    errors: Counter[str] = field(default_factory=Counter)
    estimated_count: int = 0  # successful requests whose tokens the server did not count


def _ttft_ms(request: Request) -> float | None:
    return request.gaps_us[0] / 1000 if request.gaps_us else None


def _e2e_ms(request: Request) -> float | None:
    return sum(request.gaps_us) / 1000 if request.gaps_us else None


def _tpot_ms(request: Request) -> float | None:
    if not request.gaps_us or request.output_tokens is None or request.output_tokens < 2:
        return None
    return float(sum(request.gaps_us) - request.gaps_us[0]) / 1000 / (request.output_tokens - 1)


DISTRIBUTIONS: dict[str, Callable[[Request], float | None]] = {
    "ttft_ms": _ttft_ms,
    "tpot_ms": _tpot_ms,
    "e2e_ms": _e2e_ms,
}
PERCENTILES = (50, 99)
METRICS = (
    "request_throughput",
    "output_throughput",
    *(f"{stat}_{name}" for name in DISTRIBUTIONS for stat in ("mean", *(f"p{p}" for p in PERCENTILES))),
)


def measure(passes: Iterable[tuple[Pass, Sequence[Request]]]) -> Figures:
    """Pools the passes. Each one's records are let go before the rest are read."""
    each: list[PassFigures] = []
    samples: dict[str, list[float]] = {name: [] for name in DISTRIBUTIONS}
    errors: Counter[str] = Counter()
    estimated = 0
    for one, requests in passes:
        good = [request for request in requests if request.error is None]
        each.append(PassFigures(one.launch, _totals(one, good, len(requests))))
        errors.update(request.error for request in requests if request.error is not None)
        estimated += sum(request.tokens_estimated for request in good)
        for name, value_of in DISTRIBUTIONS.items():
            samples[name] += (value for value in map(value_of, good) if value is not None)
    totals = _pool([one.totals for one in each])
    metrics = _throughputs(totals)
    for name, values in samples.items():
        metrics |= _describe(name, values)
    return Figures(totals, metrics, each, errors, estimated)


def _totals(one: Pass, good: Sequence[Request], sent: int) -> Totals:
    if one.requests_file is None:
        return Totals(duration_s=one.duration_s)
    return Totals(
        success_count=len(good),
        fail_count=sent - len(good),
        duration_s=one.duration_s,
        input_tokens=_whole_sum([request.input_tokens for request in good]),
        output_tokens=_whole_sum([request.output_tokens for request in good]),
    )


def _pool(parts: Sequence[Totals]) -> Totals:
    durations = [part.duration_s for part in parts]
    # A pass in which every request failed adds time, and no tokens.
    answered = [part for part in parts if part.success_count != 0]
    return Totals(
        success_count=_whole_sum([part.success_count for part in parts]),
        fail_count=_whole_sum([part.fail_count for part in parts]),
        duration_s=sum(filter(None, durations)) if parts and all(durations) else None,
        input_tokens=_whole_sum([part.input_tokens for part in answered]),
        output_tokens=_whole_sum([part.output_tokens for part in answered]),
    )


def _whole_sum(values: Sequence[int | None]) -> int | None:
    """Unknown if any part is: a partial sum would pass for the whole."""
    return sum(filter(None, values)) if values and None not in values else None


def _throughputs(totals: Totals) -> dict[str, float]:
    amounts = {"request_throughput": totals.success_count, "output_throughput": totals.output_tokens}
    return {key: rate for key, amount in amounts.items() if (rate := totals.per_second(amount)) is not None}


def _describe(name: str, values: Sequence[float]) -> dict[str, float]:
    if not values:
        return {}
    points = zip(PERCENTILES, np.percentile(values, PERCENTILES), strict=True)
    return {f"mean_{name}": float(np.mean(values))} | {f"p{p}_{name}": float(value) for p, value in points}
