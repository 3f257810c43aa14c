"""Lets one process at a time fill a place in the cache."""

from contextlib import AbstractContextManager
from pathlib import Path

from filelock import FileLock, Timeout

from orchestrator.model.events import Events


def acquire(path: Path, doing: str, events: Events) -> AbstractContextManager[object]:
    """Returns with the lock held, and says so if it has to wait."""
    lock = FileLock(path)
    try:
        return lock.acquire(timeout=0)
    except Timeout:
        events.say(f"Waiting for another process that is {doing}")
        return lock.acquire()
