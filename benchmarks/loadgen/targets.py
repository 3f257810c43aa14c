"""The targets, judged within one run. One that lacks a trial is not measured, and never passes."""

from collections.abc import Callable
from dataclasses import dataclass

from loadgen.job import Job
from loadgen.tools import OURS
from loadgen.trial import Trial


@dataclass(frozen=True)
class Target:
    text: str
    value: float | None
    limit: float
    at_least: bool = False

    @property
    def missed(self) -> bool:
        if self.value is None:
            return False
        return self.value < self.limit if self.at_least else self.value > self.limit

    def __str__(self) -> str:
        goal = f"{'at least' if self.at_least else 'at most'} {self.limit:g}"
        if self.value is None:
            return f"- not measured: {self.text} ({goal})"
        return f"- {'FAIL' if self.missed else 'PASS'}: {self.text}: {self.value:.3g} ({goal})"


def judge(trials: list[Trial], low: Job, high: Job, large: Job, huge: Job) -> list[Target]:
    def ours(job: Job, figure: Callable[[Trial], float]) -> float | None:
        return next((figure(t) for t in trials if t.job == job and t.tool == OURS), None)

    def over_best_peer(job: Job, figure: Callable[[Trial], float]) -> float | None:
        mine = ours(job, figure)
        best = min((figure(t) for t in trials if t.job == job and t.tool != OURS), default=None)
        return mine / best if mine is not None and best else None

    def cpu(trial: Trial) -> float:
        return trial.observed.cpu_us_a_chunk

    def ttft_error(trial: Trial) -> float:
        return abs(trial.mean_ttft_error_ms)

    at_low, at_high, at_large, at_huge = (f"at {job.concurrency:,}" for job in (low, high, large, huge))
    starts = [t.observed.first_request_s for t in trials if t.tool == OURS and t.job in (low, high)]
    # Short of the ideal by over 10%, either side may be the limit; the table shows the server's delay.
    unwarned = ours(huge, lambda t: t.share_of_ideal < 0.9 and "client-saturated" not in t.reported.warnings)
    return [
        Target(f"CPU a chunk over the cheapest peer's {at_low}", over_best_peer(low, cpu), 0.4),
        Target(f"CPU a chunk over the cheapest peer's {at_high}", over_best_peer(high, cpu), 0.55),
        Target(
            f"share of the ideal throughput {at_high}", ours(high, lambda t: t.share_of_ideal), 0.95, True
        ),
        Target(f"mean TTFT error {at_high}, ms", ours(high, ttft_error), 15),
        Target(f"mean TTFT error over the best peer's {at_high}", over_best_peer(high, ttft_error), 0.05),
        Target(f"median TTFT error {at_low}, ms", ours(low, lambda t: abs(t.median_ttft_error_ms)), 2),
        Target(f"TPOT error {at_low}, %", ours(low, lambda t: 100 * abs(t.tpot_error)), 1),
        Target("seconds from the command to the first request", max(starts, default=None), 1.5),
        Target(f"peak RSS {at_large}, MB", ours(large, lambda t: t.observed.peak_rss_mb), 250),
        Target(f"failed requests {at_huge}", ours(huge, lambda t: t.failed), 0),
        Target(f"runs {at_huge} under 90% of the ideal without `client-saturated`", unwarned, 0),
    ]
