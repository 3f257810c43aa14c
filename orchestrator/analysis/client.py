"""Whether the load generator's own delay could show in a cell's figures."""

from collections.abc import Iterator

from orchestrator.analysis.figures import PassFigures
from orchestrator.analysis.result import Result

MAX_CHUNKS_A_SECOND = 65_000  # what one process was measured to carry
_FULL_CORE = 0.9


def client_saturated(result: Result) -> str | None:
    metrics = result.figures.metrics
    if result.figures.reports or "mean_ttft_ms" not in metrics:
        return None
    each = (list(_symptoms(one, metrics)) for one in result.figures.passes)
    symptoms = max(each, key=len, default=[])
    wait = metrics.get("mean_wait_ms")
    # Under a cap, waiting in the client is what was asked for.
    if result.cell.load.max_concurrency is None and _shows(wait, 5, 0.05 * metrics["mean_ttft_ms"]):
        symptoms.append(f"sent requests {wait:,.1f} ms late on average")
    if not symptoms:
        return None
    return f"the client {' and '.join(symptoms)}; mean TTFT is {metrics['mean_ttft_ms']:,.1f} ms"


def _symptoms(one: PassFigures, metrics: dict[str, float]) -> Iterator[str]:
    client, ttft = one.client, metrics["mean_ttft_ms"]
    if _shows(client.lag_mean_ms, 5, 0.05 * ttft):
        yield f"ran {client.lag_mean_ms:,.1f} ms late on average"
    elif _shows(client.lag_p99_ms, 50, 0.25 * metrics["p99_ttft_ms"]):
        yield f"ran {client.lag_p99_ms:,.0f} ms late at the 99th percentile"
    elif _shows(client.lag_max_ms, 1000, 0.05 * 1000 * (one.totals.duration_s or 0)):
        yield f"paused for {client.lag_max_ms:,.0f} ms"
    if (client.cpu_share or 0) > _FULL_CORE and _shows(client.lag_mean_ms, 2, 0.01 * ttft):
        yield f"used {client.cpu_share:.0%} of a core"
    if (rate := one.totals.per_second(one.chunk_count) or 0) > MAX_CHUNKS_A_SECOND:
        yield f"read {rate:,.0f} chunks/s, over the {MAX_CHUNKS_A_SECOND:,} that it is known to carry"


def _shows(delay_ms: float | None, absolute_ms: float, relative_ms: float) -> bool:
    return delay_ms is not None and delay_ms > max(absolute_ms, relative_ms)
