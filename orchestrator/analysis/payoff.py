"""Splits a speedup into what a step yields and what it costs."""

from orchestrator.analysis.figures import Figures


def payoff(own: Figures, baseline: Figures, baseline_speculates: bool) -> dict[str, float]:
    per_step = own.metrics.get("tokens_per_step")
    theirs = baseline.metrics.get("tokens_per_step") if baseline_speculates else 1.0
    speedup = _decode_speedup(own.metrics, baseline.metrics)
    if not per_step or not theirs or not speedup:
        return {}
    needed = per_step / speedup  # tokens a step that would match the baseline
    metrics = {"decode_speedup": speedup, "step_cost": needed / theirs}
    if gain := _gain(own, per_step):
        metrics["break_even_length"] = 1 + max(0, needed - 1) / gain
    return metrics


def _decode_speedup(own: dict[str, float], baseline: dict[str, float]) -> float | None:
    if own.get("pooled_decode_speed") and baseline.get("pooled_decode_speed"):
        return own["pooled_decode_speed"] / baseline["pooled_decode_speed"]
    if own.get("mean_tpot_ms") and baseline.get("mean_tpot_ms"):
        return baseline["mean_tpot_ms"] / own["mean_tpot_ms"]
    return None


def _gain(own: Figures, per_step: float) -> float | None:
    """Tokens a step that one more of acceptance length brings: under 1 if some steps have no draft."""
    length, drafts = own.metrics.get("acceptance_length"), own.metrics.get("drafts")
    if length and length > 1 and per_step > 1:
        return (per_step - 1) / (length - 1)
    tokens = (own.totals.output_tokens or 0) - (own.totals.success_count or 0)
    return min(1, drafts * per_step / tokens) if drafts and tokens > 0 else None
