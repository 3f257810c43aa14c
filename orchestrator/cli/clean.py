"""`orchestrate clean`."""

import typer


def clean() -> None:
    """Remove the containers and processes that dead runs left behind, and nothing else."""
    from orchestrator.cli.display import Display
    from orchestrator.runtimes.cleanup import leftovers

    class Watchful(Display):
        warned = False

        def warn(self, message: str) -> None:
            self.warned = True
            super().warn(message)

    display = Watchful()
    if not leftovers.clear(display) and not display.warned:
        display.say("Nothing to remove.")
    raise typer.Exit(int(display.warned))
