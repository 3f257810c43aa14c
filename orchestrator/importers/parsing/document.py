"""A result file as clean text, however it was saved or pasted. Line numbers stay those of the file."""

import codecs
import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from orchestrator.importers.parsing.json_text import Json, find_json
from orchestrator.model.errors import InputError

MAX_BYTES = 512 << 20
_ESCAPES = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\n]*\x07)|[\ufeff\u200b\x00]")


@dataclass
class Document:
    name: str
    raw: bytes

    @cached_property
    def text(self) -> str:
        text = _decode(self.raw)
        text = re.sub(r"\r+\n", "\n", text) if "\n" in text else text.replace("\r", "\n")
        # A progress bar redraws its line after a bare carriage return.
        return _ESCAPES.sub("", text).replace("\r", " ").replace("\xa0", " ")

    @cached_property
    def lines(self) -> list[tuple[int, str]]:
        """Numbered from 1, without indentation. A log's prefix may still stand before what a tool printed."""
        return [(number, line.strip()) for number, line in enumerate(self.text.split("\n"), 1)]

    @cached_property
    def json(self) -> Json:
        return find_json(self.text)

    @property
    def json_values(self) -> list[tuple[int, Any]]:
        return self.json.values


def open_document(path: Path) -> Document:
    try:
        if not path.is_file():
            raise InputError(f"{path}: {'not a regular file' if path.exists() else 'no such file'}.")
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path}: is larger than {MAX_BYTES >> 20} MB, the limit for a result file.")
        return Document(str(path), path.read_bytes())
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}.") from None


def _decode(raw: bytes) -> str:
    if raw.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return raw.decode("utf-16", errors="replace")
    if (zero := raw[:2].find(0)) >= 0:
        return raw.decode(("utf-16-be", "utf-16-le")[zero], errors="replace")
    try:
        return raw.decode()
    except UnicodeDecodeError:
        lenient = raw.decode(errors="replace")
        # One cut character does not make a file Windows-1252.
        mostly_utf8 = len(lenient) - len(lenient.encode("ascii", "ignore")) > 2 * lenient.count("\ufffd")
        return lenient if mostly_utf8 else raw.decode("cp1252", errors="replace")
