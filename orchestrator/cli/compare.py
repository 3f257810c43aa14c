"""`orchestrate compare`."""

from pathlib import Path
from typing import Annotated

import typer

from orchestrator.model.errors import InputError


def compare(
    new: Annotated[Path, typer.Argument(metavar="NEW", help="The run directory to judge.")],
    old: Annotated[list[str], typer.Argument(metavar="OLD...", help="Earlier run directories, or previous.")],
    min_effect: Annotated[float, typer.Option(metavar="PERCENT", help="The smallest drop that matters.")] = 3,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
) -> None:
    """Judge a run against earlier ones. Exits 3 on a regression."""
    from orchestrator.cli.display import show
    from orchestrator.report.nights import text
    from orchestrator.report.nights.earlier import judge_run
    from orchestrator.store.history import PREVIOUS
    from orchestrator.store.rundir import RunDir

    if not 0 <= min_effect < 100:
        raise InputError(f"--min-effect {min_effect:g}: must be a percentage, from 0 to below 100.")
    judgement = judge_run(RunDir(new), old, min_effect / 100)
    if not judgement.compared_with and set(old) != {PREVIOUS}:
        reasons = judgement.notes or ["Name at least one run other than itself."]
        raise InputError(f"{new}: nothing is comparable with it.", *reasons)
    show(judgement.model_dump_json(indent=2) if as_json else "\n".join(text.lines(judgement)))
    raise typer.Exit(3 if judgement.regressed else 0)
