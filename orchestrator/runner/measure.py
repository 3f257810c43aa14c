"""Measures cells on a server that is up."""

import socket
import threading
import uuid
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from itertools import cycle, islice
from typing import Any

from orchestrator.engines.base import Adapter
from orchestrator.load.generate import Control, PassResult, Shape, run_pass
from orchestrator.load.prompts.draw import PromptSet
from orchestrator.load.prompts.prompt import Prompt
from orchestrator.load.target import Target
from orchestrator.matrix.schema import Workload
from orchestrator.model.cell import Cell, Pass
from orchestrator.model.events import Events
from orchestrator.model.run import timestamp
from orchestrator.plan.plan import PlannedCell
from orchestrator.runner.signals import uninterrupted
from orchestrator.store.rundir import RunDir

_WATCH_EVERY_S = 0.5


class CellFailed(Exception):
    """Measuring this cell further is pointless."""


@dataclass
class Measurer:
    run: RunDir
    service: str
    target: Target
    adapter: Adapter
    events: Events
    launch: int = 1
    gpus: list[str] = field(default_factory=list)
    ended: Callable[[], str | None] = lambda: None  # how the server ended, if it is ours and did

    def measure(self, planned: PlannedCell, prompts: PromptSet, repeats: Sequence[int]) -> None:
        """Warms up, then stores each pass as it ends. Raises CellFailed."""
        cell = planned.record(self.service)
        measured = prompts.prompts[: planned.prompt_count]
        self._warm_up(planned, list(islice(cycle(prompts.spare + measured), planned.warmup_count)))
        for repeat in repeats:
            self._measure_pass(planned, cell, measured, repeat)

    def _warm_up(self, planned: PlannedCell, prompts: Sequence[Prompt]) -> None:
        if prompts and (aborted := self._send(planned, prompts, "warm-up").aborted):
            raise CellFailed(f"in warm-up, {aborted}")

    def _measure_pass(self, planned: PlannedCell, cell: Cell, prompts: Sequence[Prompt], repeat: int) -> None:
        started_at = timestamp()
        result = self._send(planned, prompts, f"pass {repeat}")
        measured = Pass(
            launch=self.launch,
            repeat=repeat,
            started_at=started_at,
            duration_s=result.duration_s,
            discarded=result.aborted,
            client=result.client,
            node=socket.gethostname(),
            gpus=self.gpus,
        )
        with uninterrupted():
            self.run.add_pass(cell, measured, result.requests)
        if result.aborted:
            raise CellFailed(result.aborted)
        self.events.pass_done(cell, _outcome(result))

    def _send(self, planned: PlannedCell, prompts: Sequence[Prompt], stage: str) -> PassResult:
        shape = Shape(
            concurrency=planned.load.concurrency or 1,
            endpoint=planned.workload.endpoint,
            body=_body(planned.workload, self.adapter),
            timeout_s=planned.workload.request_timeout,
        )
        control, finished = Control(), threading.Event()

        def watch() -> None:
            while not finished.wait(_WATCH_EVERY_S):
                self.events.tick(f"{control.done}/{len(prompts)} requests")
                if ended := self.ended():
                    control.abort(f"the server {ended} under load")

        self.events.status(f"{self.service}, {planned.load}, {stage}")
        watcher = threading.Thread(target=watch, daemon=True)
        watcher.start()
        try:
            result = run_pass(self.target, prompts, shape, control)
        finally:
            finished.set()
            watcher.join()
        if any(request.error for request in result.requests) and (ended := self.ended()):
            return replace(result, aborted=f"the server {ended} under load")
        return result


def _body(workload: Workload, adapter: Adapter) -> dict[str, Any]:
    body: dict[str, Any] = {"max_tokens": workload.max_tokens, "temperature": workload.temperature}
    if workload.endpoint == "chat":
        # Defaults differ between engine versions. DeepSeek's templates read one name, Qwen's the other.
        body["chat_template_kwargs"] = {"thinking": workload.thinking, "enable_thinking": workload.thinking}
    body |= adapter.request_body(uuid.uuid4().hex)
    for key, value in workload.extra_body.items():
        both_mappings = isinstance(value, dict) and isinstance(body.get(key), dict)
        body[key] = body[key] | value if both_mappings else value
    return {key: value for key, value in body.items() if value is not None}


def _outcome(result: PassResult) -> str:
    succeeded = [request for request in result.requests if not request.error]
    tokens = sum(request.output_tokens or 0 for request in succeeded)
    failed = len(result.requests) - len(succeeded)
    return f"{tokens / result.duration_s:,.1f} tokens/s" + (f", {failed} requests failed" if failed else "")
