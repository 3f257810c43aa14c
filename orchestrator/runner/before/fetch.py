"""Gets a service's image and weights before the first launch, and pins what it got."""

from dataclasses import replace

from orchestrator.engines.registry import ADAPTERS
from orchestrator.model.events import Events
from orchestrator.plan.plan import PlannedService
from orchestrator.runtimes.base import Runtime
from orchestrator.store.rundir import RunDir


def fetch(planned: PlannedService, runtime: Runtime | None, run: RunDir, events: Events) -> PlannedService:
    """Without a runtime, the image is left to the node that runs it. Raises LaunchError."""
    adapter = ADAPTERS[planned.adapter]
    server, flag = planned.server, adapter.revision_flag
    digest = runtime.prepare(server, events) if runtime else None
    for model in planned.hub_models:
        is_target = model == planned.service.model
        asked = planned.flag(flag) if is_target and flag else None
        revision = _revision(model, asked, run, events)
        if is_target and flag and not asked:
            # Or a push to the hub in the night would change the weights between two launches.
            server = replace(server, flags=[*server.flags, flag, revision])
        if is_target:
            server = replace(server, flags=adapter.pin_bundled_draft(server.flags, revision))
    return replace(planned, server=server, image_digest=digest)


def _revision(model: str, asked: str | None, run: RunDir, events: Events) -> str:
    from orchestrator.runtimes.hub import fetch_model

    name = f"{model}@{asked}" if asked else model
    revision = run.read_info().model_revisions.get(name)
    if revision is None:
        revision = fetch_model(model, events, asked or "main")
        with run.editing_info() as info:
            info.model_revisions[name] = revision
    return revision
