"""Prompts of an exact number of tokens: real text that is joined and cut, or random tokens."""

import random
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import chain, count, cycle, islice

from orchestrator.load.prompts.prompt import Prompt, content_id
from orchestrator.load.prompts.tokenizer import Tokenizer
from orchestrator.model.errors import InputError

_BEGINNING = 16  # tokens: one block of a prefix cache
_FIT_TRIES = 24
_VOCABULARY_STEP = 1024
_MARKUP = re.compile(r"<.+>|\[.+\]")  # such as <think>: a control token, though not marked as special
_RANDOM_NOTE = (
    "Random tokens distort acceptance: answers to them are unlike real ones, so the speedup will not carry "
    "over. Use a real dataset with input_tokens to judge speculation."
)


def cut_prompts(
    pool: list[Prompt], wanted: int, length: int, tokenizer: Tokenizer, notes: list[str]
) -> list[Prompt]:
    """Each begins with the next prompt of `pool`, and goes on with others of its category."""
    groups: dict[str | None, list[Prompt]] = defaultdict(list)
    for prompt in reversed(pool):  # from the far end, which is the last to serve as a beginning
        groups[prompt.category].append(prompt)
    fillers = {category: cycle(group) for category, group in groups.items()}
    uses: Counter[str] = Counter()

    def tokens(lead: str, first: Prompt) -> Iterator[int]:
        for prompt in chain([first], islice(fillers[first.category], length)):
            uses[prompt.id] += 1
            yield from _encode(tokenizer, lead + prompt.text)
            lead = "\n\n"

    made: dict[tuple[int, ...], Prompt] = {}
    for number, first in enumerate(islice(cycle(pool), wanted), 1):
        for lead in ("", f"{number}. "):
            before = uses[first.id]
            source = tokens(lead, first)
            start = list(islice(source, min(length, _BEGINNING)))
            if len(start) == min(length, _BEGINNING) and tuple(start) not in made:
                made[tuple(start)] = _fit(chain(start, source), length, tokenizer, first.category)
                break
            uses[first.id] = before
    prompts = list(made.values())
    notes += _length_notes(prompts, length, tokenizer)
    if reused := sum(times > 1 for times in uses.values()):
        notes.append(
            f"There was too little text for prompts of {length} tokens, so {reused} of {len(pool)} texts "
            "were reused. Repeated text is easier to draft; a larger dataset avoids it."
        )
    return prompts


def random_prompts(
    wanted: int, length: int, seed: int, tokenizer: Tokenizer, notes: list[str]
) -> list[Prompt]:
    vocabulary = _plain_tokens(tokenizer)
    if not vocabulary:
        raise InputError("tokenizer: it has no printable tokens to make random prompts from")
    choose = random.Random(seed).choice
    source = (choose(vocabulary) for _ in count())
    made = (_fit(source, length, tokenizer, None) for _ in range(wanted))
    prompts = list({prompt.id: prompt for prompt in made}.values())
    notes += [_RANDOM_NOTE, *_length_notes(prompts, length, tokenizer)]
    return prompts


def _fit(source: Iterator[int], length: int, tokenizer: Tokenizer, category: str | None) -> Prompt:
    """Decoded tokens may merge or split when encoded again, so the text is trimmed or topped up in turns."""
    token_ids = ids = list(islice(source, length))
    tried = []
    for attempt in range(_FIT_TRIES):
        text = tokenizer.decode(ids).rstrip("\ufffd")  # the cut may fall inside a character
        ids = _encode(tokenizer, text)
        tried.append((abs(len(ids) - length), text))
        if len(ids) == length:
            break
        if attempt % 4 == 3:  # this ending may never fit: try another
            ids = ids[: min(len(ids), length) - 1]
        ids = ids[:length] + list(islice(source, max(0, length - len(ids))))
    messages = [{"role": "user", "content": min(tried)[1]}]
    return Prompt(content_id(messages), category, messages, token_ids)


def _length_notes(prompts: list[Prompt], length: int, tokenizer: Tokenizer) -> list[str]:
    notes = [f"Each prompt has {length} tokens; on the chat endpoint the chat template adds a few."]
    if misses := [miss for one in prompts if (miss := abs(len(_encode(tokenizer, one.text)) - length))]:
        notes.append(f"As chat text, {len(misses)} prompts miss that length, by up to {max(misses)} tokens.")
    return notes


def _plain_tokens(tokenizer: Tokenizer) -> list[int]:
    """Found by decoding, which gives nothing for a special token or one past the vocabulary."""
    plain: list[int] = []
    for first in count(0, _VOCABULARY_STEP):
        texts = {one: tokenizer.decode([one]) for one in range(first, first + _VOCABULARY_STEP)}
        if (plain and not any(texts.values())) or first > _VOCABULARY_STEP**2:
            break
        plain += (one for one, text in texts.items() if _is_plain(text))
    return plain


def _is_plain(text: str) -> bool:
    return bool(text.strip()) and text.isprintable() and "\ufffd" not in text and not _MARKUP.fullmatch(text)


def _encode(tokenizer: Tokenizer, text: str) -> list[int]:
    return list(tokenizer.encode(text, add_special_tokens=False).ids)
