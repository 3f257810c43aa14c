"""Seeded sampling in bounded memory.

Prompts are ordered by a hash of the seed and their content, and a draw is the start of that order. So it
does not depend on how the file is saved or sorted, and a small draw is the start of every larger one.
"""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Iterable
from itertools import zip_longest

from orchestrator.load.prompts.prompt import Prompt
from orchestrator.load.prompts.shapes import Candidate

# With twice the wanted number and this many more, one reading nearly always outlasts the filter.
_EXTRA_CANDIDATES = 1000


def sample(
    read: Callable[[], Iterable[Candidate]], count: int, seed: int, accept: Callable[[Candidate], bool]
) -> list[Prompt]:
    """`accept` may be slow: it sees only the candidates at the front of the order."""
    drawn: dict[str, Prompt] = {}
    size, after = 2 * count + _EXTRA_CANDIDATES, b""
    while True:
        front = _front(read(), size, seed, after)
        for _, candidate in front:
            if len(drawn) < count and candidate.prompt.id not in drawn and accept(candidate):
                drawn[candidate.prompt.id] = candidate.prompt
        if len(drawn) == count or len(front) < size:
            return list(drawn.values())
        size, after = 2 * size, front[-1][0]


def balanced(prompts: Iterable[Prompt], seed: int) -> list[Prompt]:
    """All distinct prompts, a category at a time in turn, so that every prefix is an even mix."""
    groups: dict[str, list[Prompt]] = defaultdict(list)
    distinct = {prompt.id: prompt for prompt in prompts}
    for prompt in sorted(distinct.values(), key=lambda one: _rank(seed, one.id)):
        groups[prompt.category or ""].append(prompt)
    return [prompt for turn in zip_longest(*groups.values()) for prompt in turn if prompt]


def _rank(seed: int, text: str) -> bytes:
    return hashlib.blake2b(f"{seed}:{text}".encode(), digest_size=12).digest()


def _front(
    candidates: Iterable[Candidate], size: int, seed: int, after: bytes
) -> list[tuple[bytes, Candidate]]:
    """The first `size` candidates that come later than `after`, in order."""
    kept: dict[bytes, Candidate] = {}
    limit = None
    for candidate in candidates:
        key = _rank(seed, candidate.prompt.id)
        if limit is not None and key > limit:
            continue
        # One prompt may come with several answers, of which only some pass the filter.
        if candidate.answer is not None:
            key += _rank(seed, candidate.answer)
        if key > after:
            kept.setdefault(key, candidate)
        if len(kept) > size * 1.25:
            keys = sorted(kept)[:size]
            kept, limit = {one: kept[one] for one in keys}, keys[-1]
    return [(key, kept[key]) for key in sorted(kept)[:size]]
