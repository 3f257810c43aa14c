"""Launches on this node."""

from collections.abc import Sequence

from orchestrator.model.run import Gpu
from orchestrator.plan.plan import Plan
from orchestrator.runner.before import preflight
from orchestrator.runner.executors.lanes.pool import run_on_lanes
from orchestrator.runner.launch import Launcher
from orchestrator.runner.order import Turn
from orchestrator.runtimes.gpus.devices import visible_gpus


class LocalExecutor:
    remote = False
    cleared = staticmethod(preflight.cleared)

    def gpus(self, plan: Plan) -> list[Gpu]:
        return [] if plan.simulated else visible_gpus()

    def execute(self, launcher: Launcher, turns: Sequence[Turn]) -> None:
        launcher.run.file_launches()  # those of a killed run are nobody's neighbours now
        if len(launcher.plan.lanes) > 1:
            run_on_lanes(launcher, turns)
        else:
            for turn in turns:
                launcher.launch(turn.planned, turn.index)
