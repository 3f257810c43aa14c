"""Ends every run the same way, interrupted or not: with a report."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from orchestrator.model.events import Events
from orchestrator.model.run import timestamp
from orchestrator.plan.plan import PlannedCell
from orchestrator.runner.signals import Interrupted, uninterrupted
from orchestrator.store.rundir import RunDir


@dataclass(frozen=True)
class Finished:
    run: RunDir
    headline: list[str]
    exit_status: int


def measure_and_report(run: RunDir, measure: Callable[[], None], events: Events) -> Finished:
    interrupted = None
    try:
        measure()
    except Interrupted as stop:
        interrupted = stop
        events.warn(f"The run was {stop}. Writing a report of what was measured.")
    with uninterrupted():
        _mark_unmeasured(run, str(interrupted or "not reached"))
        with run.editing_info() as info:
            info.finished_at = timestamp()
        events.status("writing the report")
        from orchestrator.report.build import build_report  # pandas and matplotlib take a second to load

        outcome = build_report(run)
    status = interrupted.exit_status if interrupted else int(not outcome.complete)
    return Finished(run, outcome.headline, status)


def fail_cells(run: RunDir, service: str, cells: Sequence[PlannedCell], reason: str, events: Events) -> None:
    events.warn(f"{service} failed: {reason}")
    for planned in cells:
        with run.editing_cell(planned.record(service)) as cell:
            cell.error = cell.error or reason
            events.given_up(cell)


def _mark_unmeasured(run: RunDir, reason: str) -> None:
    for cell in run.read_cells():
        if not cell.error and not cell.skipped and len(cell.kept_passes) < cell.planned_passes:
            cell.skipped = reason
            run.write_cell(cell)
