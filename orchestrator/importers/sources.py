"""From the paths that the user gave to files with results."""

import glob
import hashlib
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from orchestrator.importers.measurement import Measurement
from orchestrator.importers.parsing.document import Document, open_document
from orchestrator.importers.registry import read_measurements, titles
from orchestrator.model.errors import InputError
from orchestrator.model.events import Events
from orchestrator.model.secrets import scrub_foreign

_MAX_FILES = 10_000


@dataclass(frozen=True)
class Source:
    name: str
    digest: str
    content: bytes  # to keep: the file itself, unless it holds a secret
    measurements: list[Measurement]


def read_sources(paths: Sequence[str], out: Path, events: Events) -> list[Source]:
    """A file that was named must hold results. In a folder or a pattern, one that does is enough."""
    sources, problems, unreadable = [], [], False
    for given in paths:
        try:
            files = _expand(given, out)
            found = [_source(open_document(Path(given)))] if files is None else _read_some(files, events)
        except InputError as error:
            problems += error.problems
            continue
        if not any(source.measurements for source in found):
            problems.append(f"{given}: holds no results that we can read.")
            unreadable = True
        sources += [source for source in found if source.measurements]
    if problems:
        raise InputError(*problems, *([f"Nothing was imported. We read: {titles()}."] if unreadable else []))
    return sources


def _expand(given: str, out: Path) -> list[Path] | None:
    """None for a single file."""
    if os.path.isdir(given):  # noqa: PTH112 (Path raises on an over-long name)
        roots = [given]
    elif os.path.lexists(given) or not glob.has_magic(given):
        return None
    elif not (roots := glob.glob(given, recursive=True)):  # noqa: PTH207 (it may be absolute)
        raise InputError(f"{given}: matches no file.")
    files = [path for root in map(Path, roots) for path in (root.rglob("[!.]*") if root.is_dir() else [root])]
    files = [path for path in files if path.is_file() and not path.resolve().is_relative_to(out.resolve())]
    if len(files) > _MAX_FILES:
        raise InputError(f"{given}: holds over {_MAX_FILES:,} files. Name the results more narrowly.")
    return sorted(set(files))


def _read_some(files: Sequence[Path], events: Events) -> list[Source]:
    found, passed_over = [], []
    for path in files:
        try:
            source = _source(open_document(path))
        except InputError as error:
            events.warn(str(error))
            continue
        if source.measurements:
            found.append(source)
        else:
            passed_over.append(path.name)
    if found and passed_over:
        more = f" and {len(passed_over) - 8} more" if len(passed_over) > 8 else ""
        events.say(f"Passed over, as they hold no results: {', '.join(passed_over[:8])}{more}")
    return found


def _source(document: Document) -> Source:
    measurements = read_measurements(document)
    clean = scrub_foreign(document.text) if measurements else document.text
    content = document.raw if clean == document.text else clean.encode(errors="replace")
    return Source(document.name, hashlib.sha256(document.raw).hexdigest(), content, measurements)


def safe_name(text: str) -> str:
    """Fit to be part of a file name."""
    return re.sub(r"[^A-Za-z0-9._-]+", "-", text).strip("._-")[:64]
