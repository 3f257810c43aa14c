"""`orchestrate import`."""

from pathlib import Path
from typing import Annotated

import typer

from orchestrator.cli.shared import conclude


def import_files(
    files: Annotated[list[str], typer.Argument(metavar="FILE...", help="Files, folders or patterns.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="The run directory to make, or to add to.")],
    engine: Annotated[str | None, typer.Option(metavar="NAME", help="The engine that was measured.")] = None,
    spec_method: Annotated[
        str | None, typer.Option(metavar="METHOD", help="Or none, for a baseline.")
    ] = None,
    spec_tokens: Annotated[
        int | None, typer.Option(metavar="K", min=1, max=256, help="The draft length.")
    ] = None,
) -> None:
    """Add other tools' results to a run directory, and audit them."""
    from orchestrator.cli.display import Display
    from orchestrator.importers.cells.labels import read_labels
    from orchestrator.importers.importing import import_results

    run = import_results(files, out, read_labels(engine, spec_method, spec_tokens), Display())
    from orchestrator.report.build import build_report

    outcome = build_report(run)
    conclude(run.report_md, outcome.headline)
    raise typer.Exit(int(not outcome.complete))
