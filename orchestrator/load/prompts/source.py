"""Opens a prompt file as text, whatever its compression, encoding and line ends."""

import codecs
import gzip
import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TextIO

from orchestrator.model.errors import InputError

MAX_RECORD_CHARS = 32_000_000
# Left around a file that was copied from a chat or a README.
FENCE = re.compile(r"```\w*")
_CP1252_FALLBACK = "orchestrate.cp1252"
_BOMS = {  # UTF-32 first: its little-endian mark starts like that of UTF-16
    "utf-32": (codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE),
    "utf-16": (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE),
}
_NOT_PROMPTS = {
    (b"PAR1",): "a Parquet file; export it as JSONL or CSV",
    (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"): "a workbook or zip archive; save or unpack it as CSV or JSONL",
    (b"\x28\xb5\x2f\xfd", b"\xfd7zXZ", b"BZh9"): "compressed, but not with gzip; unpack it",
    (b"version https://git-lfs",): "a Git LFS pointer, not the data; run `git lfs pull`",
    (b"<!DOCTYPE html", b"<!doctype html"): "a web page; download the raw file",
}


def _as_cp1252(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeDecodeError)
    return error.object[error.start : error.end].decode("cp1252", "replace"), error.end


codecs.register_error(_CP1252_FALLBACK, _as_cp1252)


@dataclass(frozen=True)
class Source:
    path: Path
    name: str  # as the user wrote it
    legacy_bytes: bool = False  # read whatever is not UTF-8 as cp1252

    @property
    def suffix(self) -> str:
        return Path(self.name.lower().removesuffix(".gz")).suffix

    def error(self, line: int, cause: str) -> InputError:
        return InputError(f"{self.name}, line {line}: {cause}")

    @contextmanager
    def open(self) -> Iterator[TextIO]:
        with self.path.open("rb") as file:
            stream = gzip.GzipFile(fileobj=file) if file.peek(2).startswith(b"\x1f\x8b") else file
            encoding = self._encoding(stream.read(1024))
            stream.seek(0)
            errors = _CP1252_FALLBACK if self.legacy_bytes and encoding == "utf-8-sig" else "strict"
            with io.TextIOWrapper(stream, encoding, errors) as text:
                yield text

    def lines(self) -> Iterator[str]:
        """Only LF, CR and CRLF end a line; `str.splitlines` would also split at U+2028."""
        with self.open() as text:
            for number, line in enumerate(iter(lambda: text.readline(MAX_RECORD_CHARS), ""), 1):
                if len(line) == MAX_RECORD_CHARS:
                    raise self.error(number, f"the line is longer than {MAX_RECORD_CHARS:,} characters")
                yield line.lstrip("\ufeff")  # joined files keep their marks

    def _encoding(self, head: bytes) -> str:
        for starts, what in _NOT_PROMPTS.items():
            if head.startswith(starts):
                raise InputError(f"{self.name}: this is {what}")
        for encoding, marks in _BOMS.items():
            if head.startswith(marks):
                return encoding
        if head.count(0) <= max(1, len(head) // 200):  # text may hold a stray NUL
            return "utf-8-sig"
        even, odd = head[::2].count(0), head[1::2].count(0)
        if max(even, odd) > len(head) / 8 and min(even, odd) < len(head) / 50:
            return "utf-16-be" if even > odd else "utf-16-le"
        raise InputError(f"{self.name}: this is a binary file; prompts come as JSON, JSONL, CSV or text")
