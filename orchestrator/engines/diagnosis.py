"""Why a server failed, from its whole log."""

from pathlib import Path
from typing import NamedTuple

from orchestrator.engines.base import Adapter


class Diagnosis(NamedTuple):
    text: str  # the cause in the log's words, and the fix to try
    transient: bool = False


def diagnose(log: Path, adapter: Adapter) -> Diagnosis | None:
    lines = log.read_text(errors="replace").split("\n")
    last = next((line for line in reversed(lines) if line.strip()), None)
    return Diagnosis(f"Its log ends: {last[:300]}") if last else None
