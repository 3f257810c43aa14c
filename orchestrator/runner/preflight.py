"""Checks, all reported together, before anything starts."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from orchestrator.load.limits import ensure_open_files
from orchestrator.load.target import Target
from orchestrator.model.errors import InputError
from orchestrator.model.events import Events
from orchestrator.model.run import Gpu
from orchestrator.plan.plan import Plan, PlannedService, peak_in_flight
from orchestrator.runtimes.base import LOOPBACK, Runtime


def with_gpus(plan: Plan, gpus: list[Gpu]) -> Plan:
    """Gives each service the first GPUs that we may use, unless the matrix chose."""
    return replace(plan, services=[_placed(planned, gpus) for planned in plan.services])


def _placed(planned: PlannedService, gpus: list[Gpu]) -> PlannedService:
    if planned.server.gpus:
        return planned
    if planned.gpu_optional and not gpus:
        return replace(planned, service=planned.service.model_copy(update={"gpu_count": 0}))
    count = planned.service.gpu_count or 0
    # Without NVML we cannot list them, yet a Docker engine may still have them.
    ids = [gpu.id for gpu in gpus[:count]] if gpus else [str(index) for index in range(count)]
    return replace(planned, server=replace(planned.server, gpus=ids))


@contextmanager
def cleared(
    plan: Plan, runtime: Runtime, gpus: list[Gpu], results: Path, wait_s: float, events: Events
) -> Iterator[None]:
    check(plan, runtime, gpus)
    yield


def check(plan: Plan, runtime: Runtime, gpus: list[Gpu]) -> None:
    problems = runtime.problems([planned.server for planned in plan.services])
    problems += _gpu_problems(plan, gpus)
    problems += [
        f"{path}: no such model. A relative path starts at the matrix file."
        for planned in plan.services
        for path in planned.required_paths
        if not path.exists()
    ]
    try:
        ensure_open_files(max(peak_in_flight(cell.load) for cell in plan.cells))
        for planned in plan.services:
            Target(f"http://{LOOPBACK}", "", planned.api_key)  # refuses a key that no header can carry
    except InputError as error:
        problems += error.problems
    if problems:
        raise InputError(*dict.fromkeys(problems))


def _gpu_problems(plan: Plan, gpus: list[Gpu]) -> list[str]:
    wanted = max(planned.service.gpu_count or 0 for planned in plan.services)
    if gpus and wanted > len(gpus):  # with none at all, the runtime says so
        return [f"The matrix wants {wanted} GPUs a service, and {len(gpus)} can be used here. Lower `gpus`."]
    return []
