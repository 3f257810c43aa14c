"""The tokens after each request's first: how many steps and how much time they took."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from orchestrator.model.request import Request


@dataclass
class Decoding:
    """Sums over successful requests."""

    requests: int = 0
    tokens: int = 0
    chunks: int = 0
    timed_tokens: int = 0  # those after the first chunk, which may hold several
    seconds: float = 0.0
    counted: bool = True  # the server counted every request's tokens
    drafts: int = 0
    accepted: int | None = 0  # None unless every request has the engine's figure

    def add(self, requests: Sequence[Request]) -> None:
        for one in requests:
            self.requests += 1
            self.counted &= one.output_tokens is not None and not one.tokens_estimated
            if not one.output_tokens or one.output_tokens < 2:
                continue
            self.tokens += one.output_tokens - 1
            self.drafts += one.drafts or 0
            if self.accepted is not None:
                self.accepted = None if one.accepted_tokens is None else self.accepted + one.accepted_tokens
            if len(one.gaps_us) > 1:
                self.chunks += len(one.gaps_us) - 1
                self.timed_tokens += one.output_tokens - (one.chunk_tokens[0] if one.chunk_tokens else 1)
                self.seconds += int(np.frombuffer(one.gaps_us, dtype=np.int64)[1:].sum()) / 1e6

    @property
    def speed(self) -> float | None:
        """One user's tokens a second."""
        known = self.counted and self.timed_tokens > 0 and self.seconds
        return self.timed_tokens / self.seconds if known else None

    def tokens_per_step(self, drafts: int, accepted: int | None, chunks_are_steps: bool) -> float | None:
        """Each count of steps is a lower bound, so the largest is the closest.

        A lookup drafter skips steps, accepted tokens include those that max_tokens cut off,
        and a chunk may merge steps.
        """
        steps = max(
            drafts, 0 if accepted is None else self.tokens - accepted, self.chunks if chunks_are_steps else 0
        )
        return max(1.0, self.tokens / steps) if self.counted and self.tokens and steps else None


@dataclass(frozen=True)
class Category:
    requests: int
    decode_speed: float | None = None
    tokens_per_step: float | None = None
    estimated: bool = False  # tokens_per_step comes from chunks
