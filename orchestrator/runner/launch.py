"""One launch of one service: start it, measure its cells, stop it."""

import socket
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace

from orchestrator.engines.registry import ADAPTERS
from orchestrator.load.target import Target
from orchestrator.model.errors import LaunchError
from orchestrator.model.events import Events
from orchestrator.model.run import timestamp
from orchestrator.model.service import Launch
from orchestrator.plan.plan import Plan, PlannedCell, PlannedService
from orchestrator.runner import health
from orchestrator.runner.finish import fail_cells
from orchestrator.runner.measure import CellFailed, Measurer
from orchestrator.runner.prompts import Workloads
from orchestrator.runner.signals import uninterrupted
from orchestrator.runtimes.base import Runtime, Server
from orchestrator.store.rundir import RunDir


@dataclass
class Launcher:
    plan: Plan
    run: RunDir
    runtime: Runtime
    workloads: Workloads
    events: Events

    def launch(self, planned: PlannedService, index: int) -> None:
        """A failure is recorded in the service's cells and goes no further."""
        name = planned.service.name
        log = self.run.new_log(name, index)
        record = Launch(
            service=name,
            index=index,
            started_at=timestamp(),
            image_digest=planned.image_digest,
            node=socket.gethostname(),
            gpus=planned.server.gpus,
            log_file=self.run.relative(log),
        )
        self.events.say(f"{name}: starting (launch {index} of {self.plan.matrix.launches})")
        server = None
        try:
            began = time.monotonic()
            with uninterrupted():
                server = self.runtime.start(planned.server, log)
            measurer = self._connect(planned, server, record)
            record.startup_s = round(time.monotonic() - began, 2)
            self.events.server_ready(name, record.startup_s)
            self._measure_cells(measurer, server)
        except LaunchError as error:
            record.error = str(error)
            self.fail(name, self.plan.cells, f"{error} (log: {record.log_file})")
        finally:
            with uninterrupted():
                if server:
                    self.events.status(f"{name}, stopping")
                    server.stop()
                with self.run.editing_info() as info:
                    info.launches.append(record)

    def fail(self, service: str, cells: Sequence[PlannedCell], reason: str) -> None:
        fail_cells(self.run, service, cells, reason, self.events)

    def _connect(self, planned: PlannedService, server: Server, record: Launch) -> Measurer:
        adapter = ADAPTERS[planned.adapter]
        record.command = server.command
        target = Target(server.url, planned.service.model or "", api_key=planned.api_key)
        self.events.status(f"{record.service}, waiting for health")
        with target.http(timeout=10) as http:
            health.wait_until_healthy(
                server, http, adapter.health_path, self.plan.matrix.startup_timeout, self.events
            )
            record.engine_version = health.engine_version(http, adapter)
            if served := health.served_models(http):
                target = replace(target, model=next(iter(served)))
        return Measurer(
            self.run, planned.service, target, adapter, self.workloads, self.events, record, server
        )

    def _measure_cells(self, measurer: Measurer, server: Server) -> None:
        repeats = range(1, self.plan.matrix.repeats + 1)
        for position, cell in enumerate(self.plan.cells):
            try:
                measurer.measure(cell, repeats)
            except CellFailed as failure:
                if server.ended():
                    self.fail(measurer.service.name, self.plan.cells[position:], str(failure))
                    return
                self.fail(measurer.service.name, [cell], str(failure))
