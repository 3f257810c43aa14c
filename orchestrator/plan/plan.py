"""What a run will do, worked out before anything starts."""

import os
from dataclasses import dataclass, field
from pathlib import Path

from orchestrator.engines.flags import Flags
from orchestrator.engines.registry import ADAPTERS
from orchestrator.matrix.schema import Matrix, Workload
from orchestrator.model.cell import Cell, Load
from orchestrator.model.service import Service
from orchestrator.runtimes.base import ServerSpec

_PROMPTS_PER_SLOT = 10
_MIN_PROMPTS = 32


@dataclass(frozen=True)
class PlannedService:
    service: Service
    adapter: str
    server: ServerSpec  # without GPUs, unless the matrix names their ids
    hub_models: list[str] = field(default_factory=list)  # to fetch before the first launch
    required_paths: list[Path] = field(default_factory=list)
    gpu_optional: bool = False  # a local process for which the matrix did not ask for one
    image_digest: str | None = None  # once the image is here

    def flag(self, name: str) -> str | None:
        return Flags(self.server.flags, ADAPTERS[self.adapter].flag_aliases).value(name)

    @property
    def api_key(self) -> str | None:
        variable = ADAPTERS[self.adapter].api_key_env or ""
        return self.flag("--api-key") or self.server.env.get(variable) or os.environ.get(variable)


@dataclass(frozen=True)
class PlannedCell:
    load: Load
    workload_name: str
    workload: Workload

    @property
    def prompt_count(self) -> int:
        """As wanted; the dataset may hold fewer."""
        slots = self.load.concurrency or 1
        return self.workload.num_prompts or max(_MIN_PROMPTS, _PROMPTS_PER_SLOT * slots)

    @property
    def warmup_count(self) -> int:
        if self.workload.warmup is not None:
            return self.workload.warmup
        return max(2, self.load.concurrency or 1)

    def record(self, service: str, passes: int = 1) -> Cell:
        return Cell(service=service, load=self.load, workload=self.workload_name, planned_passes=passes)


@dataclass(frozen=True)
class Plan:
    matrix: Matrix
    services: list[PlannedService]
    cells: list[PlannedCell]  # of each service
    simulated: bool = False
    notes: list[str] = field(default_factory=list)

    @property
    def cell_count(self) -> int:
        return len(self.services) * len(self.cells)

    @property
    def passes_per_cell(self) -> int:
        return self.matrix.repeats * self.matrix.launches
