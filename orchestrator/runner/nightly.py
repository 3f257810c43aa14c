"""What follows a run: its judgement against earlier ones, the link to the latest, and the history page."""

from collections.abc import Sequence
from pathlib import Path

from orchestrator.model.events import Events
from orchestrator.runner.finish import Finished
from orchestrator.store.rundir import RunDir

PREVIOUS = "previous"


def check_references(compare_to: Sequence[str]) -> None:
    """A mistyped path must not come to light only after the night's work."""
    for reference in compare_to:
        if reference != PREVIOUS:
            RunDir(Path(reference)).read_info()


def after_run(finished: Finished, compare_to: Sequence[str], min_effect: float, events: Events) -> Finished:
    return finished
