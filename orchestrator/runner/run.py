"""The main job: a plan in, a finished run directory out."""

import os
import uuid
from collections.abc import Iterator, Sequence
from pathlib import Path

from orchestrator.model import secrets
from orchestrator.model.errors import LaunchError
from orchestrator.model.events import Events
from orchestrator.model.run import Slo
from orchestrator.plan.plan import Plan, PlannedService
from orchestrator.runner import preflight
from orchestrator.runner.describe import new_info
from orchestrator.runner.fetch import fetch
from orchestrator.runner.finish import Finished, measure_and_report
from orchestrator.runner.launch import Launcher
from orchestrator.runner.prompts import draw_workloads
from orchestrator.runner.signals import interruptible, uninterrupted
from orchestrator.runtimes import registry
from orchestrator.runtimes.gpus import visible_gpus
from orchestrator.store.rundir import RunDir, check_unused


def run_plan(plan: Plan, out: Path | None, events: Events) -> Finished:
    secrets.remember_env(os.environ)
    with interruptible():
        check_unused(out)
        runtime = registry.create(plan.matrix.runtime, uuid.uuid4().hex[:12])
        gpus = [] if plan.simulated else visible_gpus()
        plan = preflight.with_gpus(plan, gpus)
        preflight.check(plan, runtime, gpus)
        model = None if plan.simulated else plan.services[0].service.model
        workloads = draw_workloads(plan.cells, plan.matrix.tokenizer, model, events)

        info = new_info(plan.matrix.name, gpus)
        info.simulated, info.notes, info.workloads = plan.simulated, plan.notes, workloads.infos
        info.slo = Slo(**plan.matrix.slo.model_dump()) if plan.matrix.slo else None
        info.matrix = plan.matrix.model_dump(mode="json")
        info.services = [planned.service for planned in plan.services]
        cells = [
            cell.record(service.name, plan.passes_per_cell)
            for service in info.services
            for cell in plan.cells
        ]
        with uninterrupted():
            run = RunDir.create(info, cells, out)
        events.begin(cells, run.path, plan.simulated)
        launcher = Launcher(plan, run, runtime, workloads, events)
        return measure_and_report(run, lambda: _launch_all(launcher), events)


def _launch_all(launcher: Launcher) -> None:
    ready = []
    for planned in launcher.plan.services:
        try:
            ready.append(fetch(planned, launcher.runtime, launcher.run, launcher.events))
        except LaunchError as error:
            launcher.fail(planned.service.name, launcher.plan.cells, str(error))
    for index, planned in rounds(ready, launcher.plan.matrix.launches):
        launcher.launch(planned, index)


def rounds(services: Sequence[PlannedService], launches: int) -> Iterator[tuple[int, PlannedService]]:
    """Each round starts further down the list, so that drift through the night favours no service."""
    step = max(1, len(services) // launches)
    for index in range(launches):
        for position in range(len(services)):
            yield index + 1, services[(position + index * step) % len(services)]
