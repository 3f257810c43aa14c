"""Copies a server's output to its log file, without secrets."""

import re
import threading
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from orchestrator.model.secrets import scrub

MAX_LINE = 32_768
CUT = " [line cut]"
# A cut may fall inside a secret, which would then go unrecognised; this much before a cut is dropped.
_MARGIN = 4096
_LINE_END = re.compile(rb"\r\n|\r|\n")
_DRAIN_S = 5.0


def _clean(line: bytes) -> str:
    text = scrub(line[:MAX_LINE].decode(errors="replace"))
    return (text[:-_MARGIN] + CUT if len(line) > MAX_LINE else text) + "\n"


def clean_lines(chunks: Iterable[bytes]) -> Iterator[str]:
    """The whole lines that each chunk completes. Progress bars end theirs with a bare carriage return."""
    pending = b""
    after_return = False
    for chunk in filter(None, chunks):
        fresh = chunk.removeprefix(b"\n") if after_return else chunk
        after_return = chunk.endswith(b"\r")
        *lines, pending = _LINE_END.split(pending + fresh)
        pending = pending[: MAX_LINE + 1]
        if lines:
            yield "".join(map(_clean, lines))
    if pending:
        yield _clean(pending)


class LogWriter:
    """Appends to `path` from a thread of its own until the chunks end."""

    def __init__(self, chunks: Iterable[bytes], path: Path) -> None:
        self._path = path
        with suppress(OSError):
            path.parent.mkdir(parents=True, exist_ok=True)
        self._append("")
        self._thread = threading.Thread(target=self._copy, args=(chunks,), daemon=True)
        self._thread.start()

    def finish(self) -> None:
        """Waits for the last output of a server that has ended."""
        self._thread.join(_DRAIN_S)

    def _copy(self, chunks: Iterable[bytes]) -> None:
        for text in clean_lines(chunks):
            self._append(text)

    def _append(self, text: str) -> None:
        # Reading must go on when the disk is full, or the server would block on its own output.
        with suppress(OSError), self._path.open("a", encoding="utf-8") as file:
            file.write(text)
