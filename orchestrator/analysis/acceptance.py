"""Pools what the server said of itself in a cell's passes: drafts, cache hits and its queue."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import zip_longest

from orchestrator.analysis.decoding import Category, Decoding
from orchestrator.model.cell import Drafts, Pass
from orchestrator.model.service import UNKNOWN, Service


@dataclass(frozen=True)
class Acceptance:
    metrics: dict[str, float] = field(default_factory=dict)
    by_position: list[float] | None = None
    estimated: bool = False


def speculates(service: Service, passes: Sequence[Pass]) -> bool:
    """A server of unknown method may, unless it showed that it does not."""
    if service.spec_method == UNKNOWN:
        return not any(one.server.drafts_missing for one in passes)
    return service.spec_method is not None


def acceptance(service: Service, passes: Sequence[Pass], decoding: Decoding, all_good: bool) -> Acceptance:
    counts = _pool([one.server.drafts for one in passes])
    chunks_are_steps = service.traits.chunks_are_steps
    per_step = by_chunks = decoding.tokens_per_step(0, None, chunks_are_steps)
    # The counters include failed requests, whose tokens we leave out.
    if counts and all_good:
        per_step = decoding.tokens_per_step(counts.drafts or 0, counts.accepted_tokens, chunks_are_steps)
    elif decoding.accepted:
        per_step = decoding.tokens_per_step(decoding.drafts, decoding.accepted, chunks_are_steps)
    elif counts:
        per_step = None
    metrics = (_from_counts(counts) if counts else {}) | {"tokens_per_step": per_step}
    idle = not counts.drafted_tokens if counts else any(one.server.drafts_missing for one in passes)
    estimated = per_step is not None and by_chunks is not None and not idle and not (counts and counts.drafts)
    if estimated:
        metrics["acceptance_length"] = per_step
    by_position = None
    if counts and counts.drafts and counts.by_position:
        by_position = [count / counts.drafts for count in counts.by_position]
    return Acceptance(_known(metrics), by_position, estimated)


def category(decoding: Decoding, service: Service | None) -> Category:
    """The service is given only if it speculates."""
    if service is None:
        return Category(decoding.requests, decoding.speed)
    per_step = decoding.tokens_per_step(decoding.drafts, decoding.accepted, service.traits.chunks_are_steps)
    estimated = per_step is not None and decoding.accepted is None
    return Category(decoding.requests, decoding.speed, per_step, estimated)


def server_load(passes: Sequence[Pass], input_tokens: int | None) -> dict[str, float]:
    cached = whole_sum([one.server.cached_tokens for one in passes])
    return _known(
        {
            "cache_hit_rate": cached / input_tokens if cached is not None and input_tokens else None,
            "queued_share": queued_share(passes),
            "preemptions": whole_sum([one.server.preemptions for one in passes]),
        }
    )


def queued_share(passes: Sequence[Pass]) -> float | None:
    """Over the passes that were sampled, weighted by their length."""
    spans = [
        (one.server.queued_share, one.duration_s)
        for one in passes
        if one.server.queued_share is not None and one.duration_s
    ]
    return sum(share * span for share, span in spans) / sum(span for _, span in spans) if spans else None


def whole_sum(values: Sequence[int | None]) -> int | None:
    """Unknown if any part is: a partial sum would pass for the whole."""
    return sum(filter(None, values)) if values and None not in values else None


def _pool(each: Sequence[Drafts | None]) -> Drafts | None:
    parts = [part for part in each if part]
    if not parts or len(parts) < len(each):
        return None
    positions = [part.by_position or [] for part in parts if part.drafted_tokens]
    return Drafts(
        drafts=whole_sum([part.drafts for part in parts]),
        drafted_tokens=sum(part.drafted_tokens for part in parts),
        accepted_tokens=sum(part.accepted_tokens for part in parts),
        by_position=list(map(sum, zip_longest(*positions, fillvalue=0))) if all(positions) else None,
    )


def _from_counts(counts: Drafts) -> dict[str, float | None]:
    drafts, drafted, accepted = counts.drafts, counts.drafted_tokens, counts.accepted_tokens
    return {
        "drafts": drafts,
        "drafted_tokens": drafted,
        "accepted_tokens": accepted,
        "acceptance_rate": accepted / drafted if drafted else None,
        "acceptance_length": 1 + accepted / drafts if drafts else None,
        "drafted_k": drafted / drafts if drafts else None,
    }


def _known(metrics: dict[str, float | None]) -> dict[str, float]:
    return {key: value for key, value in metrics.items() if value is not None}
