"""The runs of one matrix in a results folder."""

import re
from pathlib import Path

from orchestrator.store.rundir import RESULTS, RunDir


def runs_named(name: str, folder: Path = RESULTS) -> list[RunDir]:
    """Those that carry a name and a time, oldest first."""
    pattern = re.compile(rf"{re.escape(name)}_(\d{{8}}_\d{{6}})(?:_(\d+))?")
    found = [(match, path) for path in folder.glob(f"{name}_*") if (match := pattern.fullmatch(path.name))]
    found.sort(key=lambda entry: (entry[0][1], int(entry[0][2] or 1)))
    return [run for _, path in found if (run := RunDir(path)).exists]
