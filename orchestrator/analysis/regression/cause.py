"""Splits a cell's shift: speed = baseline speed × tokens a step ÷ step cost, so the logarithms add up."""

import math
from collections.abc import Callable, Sequence
from statistics import fmean

from orchestrator.analysis.regression.night import Night, Reading
from orchestrator.model.regression import Cause


def attribute(
    name: str, shift: float, new: Night, earlier: Sequence[Night]
) -> tuple[Cause, dict[str, float]]:
    """`earlier` holds the nights that measured this cell."""
    if new.info.service(new.readings[name].cell.service).spec_method is None:
        return "baseline speed", {}
    acceptance = _shift(name, new, earlier, lambda one: one.tokens_per_step)
    if acceptance is None:
        acceptance = _shift(name, new, earlier, lambda one: one.acceptance_length)
    baseline = _shift(_plain_baseline(name, new), new, earlier, lambda one: one.score)
    found: dict[Cause, float | None] = {"baseline speed": baseline, "acceptance": acceptance}
    parts = {cause: part for cause, part in found.items() if part is not None}
    parts["step cost" if len(parts) == len(found) else "unknown"] = shift - sum(parts.values())
    largest = max(parts, key=lambda cause: parts[cause] * shift)
    return largest, {cause: math.expm1(part) for cause, part in parts.items()}


def _plain_baseline(name: str, night: Night) -> str:
    """The name of its cell, or none: one that speculates has an acceptance of its own."""
    cell = night.readings[name].cell
    baseline = night.info.service(cell.service).baseline
    plain = any(one.name == baseline and one.spec_method is None for one in night.info.services)
    return cell.model_copy(update={"service": baseline}).name if plain else ""


def _shift(
    name: str, new: Night, earlier: Sequence[Night], figure: Callable[[Reading], float | None]
) -> float | None:
    now, *values = (figure(one.readings[name]) if name in one.readings else None for one in (new, *earlier))
    before = [math.log(value) for value in values if value]
    return math.log(now) - fmean(before) if now and before else None
