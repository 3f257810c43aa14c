"""Names for services that nothing describes, from the paths of their files."""

import re
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

# Such as c16, max_concurrency=4, 8qps or a time stamp: what differs between the files of one sweep.
_LOAD = re.compile(
    r"(?i)(?<![a-z0-9])(((max[-_])?(c|conc|concurrency|parallel)|(request[-_])?rate|number)[-_=]?\d+(\.\d+)?"
    r"|run=\d+|(inf|[\d.]+)qps|\d{8}[-_]\d{6})(?![a-z0-9])"
)
_SWEEP_FOLDER = re.compile(r"^SERVE--|(^|-)BENCH--.*")  # vllm bench sweep; only the server's part tells
_GENERIC = re.compile(
    r"(?i)([\W_]|(summary|result|bench(mark)?|output|log|run|report|artifact|performance|serving|console|tmp"
    r"|profile_export_(aiperf|genai_perf))s?)*"
)

Parts = tuple[str, ...]


def file_names(paths: Iterable[str]) -> dict[str, str]:
    """The shortest end of each path that tells it from the others. The files of one sweep get one name."""
    telling = {path: _telling(Path(path)) for path in paths}
    ends = Counter(parts[at:] for parts in set(telling.values()) for at in range(len(parts)))
    return {path: "-".join(_own_end(parts, ends)) for path, parts in telling.items()}


def _own_end(parts: Parts, ends: Counter[Parts]) -> Parts:
    return next((parts[at:] for at in reversed(range(len(parts))) if ends[parts[at:]] == 1), parts)


def _telling(path: Path) -> Parts:
    parts = [_without_load(part) for part in (*path.parent.parts, path.stem)]
    return tuple(part for part in parts if not _GENERIC.fullmatch(part)) or (parts[-1],)


def _without_load(part: str) -> str:
    return re.sub(r"([-_])[-_]+", r"\1", _LOAD.sub("", _SWEEP_FOLDER.sub("", part))).strip("-_")
