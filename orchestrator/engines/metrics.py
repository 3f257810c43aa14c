"""A server's Prometheus page, and the difference between two readings of it."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import astuple, dataclass

from prometheus_client.parser import text_string_to_metric_families

from orchestrator.model.cell import Drafts

# By series and draft position (None for a series without one), summed over replicas and other labels.
Reading = dict[tuple[str, int | None], float]
# SGLang's shards of one replica hold the same requests, and each of them may count those.
_SHARD_LABELS = ("tp_rank", "pp_rank", "moe_ep_rank")


@dataclass(frozen=True)
class Series:
    """An engine's names for what we read. Empty where it has none."""

    waiting: str = ""
    preemptions: str = ""
    cached_tokens: str = ""
    generated_tokens: str = ""
    drafts: str = ""
    drafted_tokens: str = ""
    accepted_tokens: str = ""
    accepted_by_position: str = ""

    @property
    def names(self) -> list[str]:
        return [name for name in astuple(self) if name]


def spec_series(prefix: str) -> dict[str, str]:
    """vLLM's counters of speculation, which newer llama.cpp builds have too."""
    return {
        "drafts": f"{prefix}spec_decode_num_drafts_total",
        "drafted_tokens": f"{prefix}spec_decode_num_draft_tokens_total",
        "accepted_tokens": f"{prefix}spec_decode_num_accepted_tokens_total",
        "accepted_by_position": f"{prefix}spec_decode_num_accepted_tokens_per_pos_total",
    }


def read_page(page: str, names: Iterable[str]) -> Reading:
    reading: Reading = defaultdict(float)
    for name in names:
        for labels, value in _by_replica(page, name).items():
            position = dict(labels).get("position")
            with suppress(ValueError):
                reading[name, None if position is None else int(position)] += value
    return dict(reading)


def _by_replica(page: str, name: str) -> dict[frozenset[tuple[str, str]], float]:
    values: dict[frozenset[tuple[str, str]], float] = {}
    # The whole page takes the parser tens of milliseconds, and one odd line would lose it all.
    for line in re.findall(f"\n({re.escape(name)}[{{ \t].*)", f"\n{page}"):
        with suppress(ValueError, IndexError, StopIteration):
            sample = next(iter(text_string_to_metric_families(line))).samples[0]
            labels = frozenset(pair for pair in sample.labels.items() if pair[0] not in _SHARD_LABELS)
            if math.isfinite(sample.value):
                values[labels] = max(sample.value, values.get(labels, 0.0))
    return values


def growth(before: Reading, after: Reading, name: str, position: int | None = None) -> int | None:
    """Unknown for a counter that is missing or was reset. One that is new started from 0."""
    key = name, position
    if key not in after or after[key] < before.get(key, 0):
        return None
    return round(after[key] - before.get(key, 0))


def drafts_between(before: Reading, after: Reading, series: Series) -> Drafts | None:
    drafted = growth(before, after, series.drafted_tokens)
    accepted = growth(before, after, series.accepted_tokens)
    if drafted is None or accepted is None:
        return None
    positions = sum(name == series.accepted_by_position for name, _ in after)
    counts = [growth(before, after, series.accepted_by_position, position) for position in range(positions)]
    return Drafts(
        drafts=growth(before, after, series.drafts),
        drafted_tokens=drafted,
        accepted_tokens=accepted,
        by_position=[count or 0 for count in counts] if counts and None not in counts else None,
    )
