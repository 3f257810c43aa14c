"""Finds each measurement its cell among those that a run already has. Nothing is written here."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import count

from orchestrator.importers.cells.labels import service_of
from orchestrator.importers.cells.likeness import are_repeats, same_run, same_workload
from orchestrator.importers.measurement import Measurement
from orchestrator.importers.sources import safe_name
from orchestrator.model.cell import DEFAULT_WORKLOAD, Cell, Load, Pass
from orchestrator.model.reported import Reported, Settings
from orchestrator.model.run import RunInfo, WorkloadInfo
from orchestrator.model.service import UNKNOWN, Service


@dataclass
class Placer:
    info: RunInfo
    cells: list[Cell]
    changed: list[Cell] = field(default_factory=list)

    def holder(self, one: Measurement) -> Cell | None:
        """The cell that already has this very run."""
        name, load = service_of(one).name, _load(one)
        for cell, stored in self._imported():
            unlabelled = UNKNOWN in (one.spec_method, self.info.service(cell.service).spec_method)
            may_be = (cell.service == name or (unlabelled and not one.service)) and (
                cell.load.tag == load.tag or Load() in (cell.load, load)
            )
            alike = may_be and same_workload(stored.settings, one.reported.settings)
            if stored.identity == one.reported.identity or (alike and same_run(stored, one.reported)):
                return cell
        return None

    def place(self, one: Measurement, name_workloads: bool) -> Cell:
        """`name_workloads` says that there will be several, so that none should be called the default."""
        service, load = self._service(one), _load(one)
        for workload in self.info.workloads:
            if not all(same_workload(other, one.reported.settings) for other in self._settings(workload)):
                continue
            cell = self._cell(service.name, load, workload)
            if cell is None or self._takes(cell, one):
                return self._add(cell or Cell(service=service.name, load=load, workload=workload), one)
        workload = self._new_workload(one.reported.settings, name_workloads)
        return self._add(Cell(service=service.name, load=load, workload=workload), one)

    def _imported(self) -> Iterator[tuple[Cell, Reported]]:
        return ((cell, one.reported) for cell in self.cells for one in cell.passes if one.reported)

    def _service(self, one: Measurement) -> Service:
        wanted = service_of(one)
        for name in _numbered(wanted.name):
            # Without regard to case, since these become file names.
            known = next((other for other in self.info.services if other.name.lower() == name.lower()), None)
            if known is None:
                known = wanted.model_copy(update={"name": name})
                self.info.services.append(known)
            if _same_service(known, wanted) and not self._clashes(known, one):
                known.model = known.model or wanted.model
                return known
        raise AssertionError

    def _clashes(self, service: Service, one: Measurement) -> bool:
        """Two files at one load that do not say what they ran are no repeats: they may be rivals."""
        return service.spec_method == UNKNOWN and any(
            (cell.service, cell.load.tag) == (service.name, _load(one).tag)
            and stored.source_file != one.reported.source_file
            and same_workload(stored.settings, one.reported.settings)
            for cell, stored in self._imported()
        )

    def _cell(self, service: str, load: Load, workload: str) -> Cell | None:
        name = Cell(service=service, load=load, workload=workload).name
        return next((cell for cell in self.cells if cell.name == name), None)

    def _settings(self, workload: str) -> list[Settings]:
        imported = [stored.settings for cell, stored in self._imported() if cell.workload == workload]
        return imported or [Settings.model_validate(self.info.workloads[workload].model_dump())]

    def _takes(self, cell: Cell, one: Measurement) -> bool:
        """Two runs at an unknown load may have been at different ones."""
        repeats = (other.reported and are_repeats(other.reported, one.reported) for other in cell.passes)
        return cell.load == _load(one) != Load() and bool(cell.passes) and all(repeats)

    def _new_workload(self, settings: Settings, named: bool) -> str:
        sizes = {"in": settings.input_tokens, "out": settings.max_tokens, "n": settings.num_prompts}
        described = settings.case or "-".join(f"{prefix}{size}" for prefix, size in sizes.items() if size)
        stem = (safe_name(described) or "workload") if named or self.info.workloads else DEFAULT_WORKLOAD
        taken = {name.lower() for name in self.info.workloads}
        name = next(name for name in _numbered(stem) if name.lower() not in taken)
        facts = settings.model_dump(exclude={"num_prompts", "case"})
        self.info.workloads[name] = WorkloadInfo(prompt_count=settings.num_prompts, **facts)
        return name

    def _add(self, cell: Cell, one: Measurement) -> Cell:
        if not cell.passes:
            self.cells.append(cell)
        duration = one.reported.figures.get("duration_s")
        repeat = len(cell.passes) + 1
        cell.passes.append(
            Pass(repeat=repeat, started_at=one.started_at, duration_s=duration, reported=one.reported)
        )
        cell.planned_passes = repeat
        self.changed.append(cell)
        return cell


def _load(one: Measurement) -> Load:
    if one.request_rate:
        return Load(request_rate=one.request_rate, max_concurrency=one.concurrency)
    return Load(concurrency=one.concurrency or None)


def _same_service(known: Service, wanted: Service) -> bool:
    setting = {"engine", "spec_method", "spec_tokens"}
    same_model = None in (known.model, wanted.model) or known.model == wanted.model
    return same_model and known.model_dump(include=setting) == wanted.model_dump(include=setting)


def _numbered(stem: str) -> Iterator[str]:
    return (stem if number == 1 else f"{stem}-{number}" for number in count(1))
