"""What fetching the demo's engine and fetching its model have in common."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path

from orchestrator.model.errors import InputError
from orchestrator.model.events import Events
from orchestrator.runtimes import cache_lock


def require_extra(module: str) -> None:
    if find_spec(module) is None:
        raise InputError(
            f"The demo needs the extra `demo`: the Python module {module} is missing. "
            'In a checkout of this project, run: pip install ".[demo]"'
        )


@contextmanager
def building(target: Path, events: Events) -> Iterator[None]:
    """Lets one process at a time make `target`, and explains a cache that cannot be written."""
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with cache_lock.acquire(Path(f"{target}.lock"), f"preparing {target}", events):
            yield
    except OSError as error:
        raise InputError(
            f"Cannot write {target}: {error.strerror or error}. Set ORCHESTRATE_CACHE to use another folder."
        ) from error


def first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0].rstrip(".") or type(error).__name__
