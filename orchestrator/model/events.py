"""How long-running work tells the user what it is doing."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Protocol


class Meter(Protocol):
    def __call__(self, done: int, total: int | None) -> None: ...


class Events:
    """Silent; the command line overrides every method."""

    def say(self, message: str) -> None:
        """A line that stays on the screen."""

    def warn(self, message: str) -> None:
        """A line that stays on the screen and needs attention."""

    def status(self, message: str) -> None:
        """What is happening now; the next status replaces it."""

    def progress(self, done: int, total: int, seconds_left: float | None) -> None:
        """Passes finished in the whole run."""

    @contextmanager
    def download(self, what: str) -> Iterator[Meter]:
        """Yields a function to call with the bytes done so far, as often as is convenient."""
        yield lambda done, total: None
