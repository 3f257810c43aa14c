"""From a workload's `dataset` to the prompts that every service gets."""

import hashlib
import json
import zlib
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from orchestrator.load.prompts.hub import fetch, parse_address
from orchestrator.load.prompts.prompt import Prompt
from orchestrator.load.prompts.reader import read_candidates
from orchestrator.load.prompts.sampling import balanced, sample
from orchestrator.load.prompts.sharegpt import LengthFilter
from orchestrator.load.prompts.source import Source
from orchestrator.load.prompts.tokenizer import Tokenizer
from orchestrator.model.errors import InputError
from orchestrator.model.events import Events

BUILTIN = "builtin"
_BUILTIN_FOLDER = Path(__file__).resolve().parent.parent / "builtin"


@dataclass(frozen=True)
class PromptSet:
    prompts: list[Prompt]
    spare: list[Prompt]  # for warm-up: none of them is in `prompts`
    digest: str  # of `prompts`, in order
    notes: list[str]  # for the caller to show and store


def draw_prompts(
    dataset: str,
    count: int,
    *,
    seed: int,
    spare: int,
    tokenizer: Callable[[], Tokenizer | None],
    events: Events,
) -> PromptSet:
    """The draw for a count is the start of the draw for any larger one. Only ShareGPT calls `tokenizer`."""
    notes: list[str] = []
    fits = LengthFilter(tokenizer)
    if dataset == BUILTIN:
        drawn = balanced(_builtin(), seed)
    else:
        source = Source(_locate(dataset, events), dataset)
        events.status(f"Reading prompts from {dataset}")
        drawn = _sample_file(source, count + spare, seed, fits, notes)
    filtered = " within the ShareGPT length limits" if fits.rejected_any else ""
    if not drawn:
        raise InputError(f"{dataset}: holds no prompts{filtered}")
    if fits.estimated:
        notes.append("No tokenizer was available, so the ShareGPT length filter used estimated token counts.")
    if len(drawn) < count:
        notes.append(
            f"{count} prompts were asked for, but {dataset} has only {len(drawn)} distinct{filtered}."
        )
    prompts = drawn[:count]
    digest = hashlib.sha256(json.dumps([one.messages for one in prompts], sort_keys=True).encode())
    return PromptSet(prompts, drawn[count : count + spare], digest.hexdigest(), notes)


def _builtin() -> list[Prompt]:
    sources = (Source(path, path.name) for path in sorted(_BUILTIN_FOLDER.glob("*.jsonl")))
    return [candidate.prompt for source in sources for candidate in read_candidates(source)]


def _locate(dataset: str, events: Events) -> Path:
    if dataset.startswith("hf://"):
        return fetch(parse_address(dataset), events)
    try:
        path = Path(dataset).expanduser()
        if path.is_file():
            return path
        problem = "not a regular file" if path.exists() else "no such file"
    except (OSError, RuntimeError) as error:
        problem = f"cannot be read ({error})"
    raise InputError(f"{dataset}: {problem}; a dataset is a file, an hf:// address or `{BUILTIN}`")


def _sample_file(source: Source, count: int, seed: int, fits: LengthFilter, notes: list[str]) -> list[Prompt]:
    try:
        return sample(lambda: read_candidates(source), count, seed, fits)
    except UnicodeDecodeError as error:
        if source.legacy_bytes:
            raise InputError(f"{source.name}: not valid {error.encoding} text ({error.reason})") from None
        notes.append(f"{source.name} is not valid UTF-8; the other bytes were read as Windows-1252.")
        return _sample_file(replace(source, legacy_bytes=True), count, seed, fits, notes)
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"{source.name}: cannot be read ({error})") from None
