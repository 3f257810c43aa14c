"""GPU memory around a launch."""

from collections.abc import Iterator
from contextlib import contextmanager

from orchestrator.model.events import Events


@contextmanager
def memory_returned(gpus: list[str], events: Events) -> Iterator[None]:
    yield
