"""Finds a pause of the server from the tails of a pass's latencies."""

from orchestrator.analysis.imported.reading import decoding_ms, mean_tokens, sent
from orchestrator.analysis.stall import MIN_STALL_S
from orchestrator.model.cell import Load
from orchestrator.model.reported import Reported

_MIN_MS = 1000 * MIN_STALL_S
_GAP_MULTIPLE = 20
_TAIL_MULTIPLE = 4
_TAILS = ("max", "p99", "p98", "p95", "p90", "mean")


def implied_stall(one: Reported, load: Load) -> str | None:
    figures = one.figures
    users = load.concurrency or load.max_concurrency or figures.get("peak_concurrency") or sent(one)
    if not users or not figures.get("p50_ttft_ms"):
        return None  # nothing says how long a queue the load would explain
    longest, usual = _tail(one, "input_tokens"), figures.get("p50_input_tokens")
    spread = max(1, longest[1] / usual) if longest and usual else 1
    # When all users start at once, the last waits for every other's prefill.
    wave_ms = users * figures["p50_ttft_ms"] * spread
    return _late_start(one, users, wave_ms) or _long_gap(one, wave_ms) or _slow_answer(one, wave_ms)


def _tail(one: Reported, name: str) -> tuple[str, float] | None:
    return next(
        ((stat, one.figures[key]) for stat in _TAILS if (key := f"{stat}_{name}") in one.figures), None
    )


def _late_start(one: Reported, users: float, wave_ms: float) -> str | None:
    tail, median = _tail(one, "ttft_ms"), one.figures["p50_ttft_ms"]
    # Past the server's batch limit, a request also waits for others to end.
    slot_ms = 2 * (decoding_ms(one, "p50") or 0) if users > 1 else 0
    limit = max(median + _MIN_MS, _TAIL_MULTIPLE * wave_ms, slot_ms)
    if not tail or tail[1] <= limit:
        return None
    return (
        f"TTFT {tail[0]} is {tail[1] / 1000:.1f} s against a median of {median:,.0f} ms, "
        f"and this load explains up to {limit / 1000:.1f} s"
    )


def _long_gap(one: Reported, wave_ms: float) -> str | None:
    tail, figures = _tail(one, "itl_ms"), one.figures
    median, mean = figures.get("p50_itl_ms"), figures.get("mean_itl_ms")
    if not tail or not median:
        return None
    # No set of gaps has a mean square above its mean times its longest.
    longest = max(tail[1], mean + figures.get("std_itl_ms", 0) ** 2 / mean if mean else 0)
    limit = max(_MIN_MS, _GAP_MULTIPLE * median, _TAIL_MULTIPLE * wave_ms)
    if longest <= limit:
        return None
    return (
        f"a stream paused for at least {longest / 1000:.1f} s against a median gap of {median:,.1f} ms, "
        f"and this load explains up to {limit / 1000:.1f} s"
    )


def _slow_answer(one: Reported, wave_ms: float) -> str | None:
    """Only for answers of one length: otherwise a short one has a high TPOT, and a long one a high E2E."""
    tokens, most = mean_tokens(one, "output"), one.settings.max_tokens or one.figures.get("max_output_tokens")
    if not tokens or not most or tokens < 0.95 * most:
        return None
    for name, scale in (("tpot", tokens - 1), ("e2e", 1)):
        tail, median = _tail(one, f"{name}_ms"), one.figures.get(f"p50_{name}_ms")
        if not tail or not median or tail[1] <= _TAIL_MULTIPLE * median:
            continue
        if (lost := (tail[1] - median) * scale) > max(_MIN_MS, _TAIL_MULTIPLE * wave_ms):
            return (
                f"{name.upper()} {tail[0]} is {tail[1]:,.1f} ms against a median of {median:,.1f} ms: "
                f"some answers lost {lost / 1000:.1f} s"
            )
    return None
