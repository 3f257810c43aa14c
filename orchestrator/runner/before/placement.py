"""Which GPUs a run takes, and whether they will do."""

import time
from collections.abc import Collection
from dataclasses import replace

from orchestrator.engines.flags import Flags
from orchestrator.engines.registry import ADAPTERS
from orchestrator.model.events import Events
from orchestrator.model.run import Gpu
from orchestrator.plan.plan import Plan, PlannedService
from orchestrator.runtimes.gpus import memory
from orchestrator.runtimes.gpus.devices import named_gpu

_IDLE_SHARE = 0.95  # the driver keeps a little for itself


def choose(gpus: list[Gpu], count: int, locked: Collection[str]) -> list[str]:
    """Unlocked before locked, idle before busy, and otherwise in the order given."""
    if not gpus:  # without NVML we cannot list them, yet a Docker engine may still have them
        return [str(index) for index in range(count)]
    ids = [gpu.id for gpu in gpus]
    used = memory.usage(ids) if 0 < count < len(ids) else {}
    free = {gpu: min(_IDLE_SHARE, used[gpu].free_share if gpu in used else 1) for gpu in ids}
    best = sorted(ids, key=lambda gpu: (gpu in locked, -free[gpu]))[:count]
    return [gpu for gpu in ids if gpu in best]


def with_gpus(plan: Plan, gpus: list[Gpu], locked: Collection[str] = ()) -> Plan:
    """Gives all services the same GPUs, unless the matrix chose."""
    chosen = choose(gpus, _count(plan), locked)
    return replace(plan, services=[_placed(planned, chosen, bool(gpus)) for planned in plan.services])


def gpus_of(plan: Plan) -> list[Gpu]:
    return [gpu for name in _ids(plan) if (gpu := named_gpu(name))]


def count_problems(plan: Plan, gpus: list[Gpu]) -> list[str]:
    """Of a plan that is not placed yet."""
    if not gpus:  # the runtime says so
        return []
    problems = [
        f"The matrix names GPU {name}, and there is none such. Choose `gpus` among "
        f"{', '.join(gpu.id for gpu in gpus)}."
        for name in _ids(plan)
        if named_gpu(name) is None
    ]
    if (wanted := _count(plan)) > len(gpus):
        problems.append(
            f"The matrix wants {wanted} GPUs a service, and {len(gpus)} can be used here. Lower `gpus`."
        )
    return problems


def memory_problems(plan: Plan, patience_s: float, events: Events) -> list[str]:
    needed = {
        gpu: max(_share(planned) for planned in plan.services if gpu in planned.server.gpus)
        for gpu in _ids(plan)
    }
    deadline = time.monotonic() + patience_s
    while True:
        used = memory.usage(list(needed))
        short = [gpu for gpu in used if used[gpu].free_share < needed[gpu]]
        if not short or time.monotonic() >= deadline:
            break
        events.status(f"Waiting for memory on GPU {', '.join(short)}")
        time.sleep(memory.POLL_S)
    for gpu, now in used.items():
        if gpu not in short and (now.pids or now.free_share < _IDLE_SHARE):
            events.warn(f"GPU {gpu} has {now}. Work there would disturb the figures.")
    return [
        f"GPU {gpu} has {used[gpu]}, and the engine needs {needed[gpu]:.0%} free. "
        "Free it, wait with --wait, or choose other `gpus`."
        for gpu in short
    ]


def _share(planned: PlannedService) -> float:
    adapter = ADAPTERS[planned.adapter]
    return min(_IDLE_SHARE, adapter.memory_share(Flags(planned.server.flags, adapter.flag_aliases)))


def _ids(plan: Plan) -> list[str]:
    return list(dict.fromkeys(gpu for planned in plan.services for gpu in planned.server.gpus))


def _count(plan: Plan) -> int:
    return max((one.service.gpu_count or 0 for one in plan.services if not one.server.gpus), default=0)


def _placed(planned: PlannedService, chosen: list[str], any_listed: bool) -> PlannedService:
    if planned.server.gpus:
        return planned
    if planned.gpu_optional and not any_listed:
        return replace(planned, service=planned.service.model_copy(update={"gpu_count": 0}))
    return replace(planned, server=replace(planned.server, gpus=chosen[: planned.service.gpu_count or 0]))
