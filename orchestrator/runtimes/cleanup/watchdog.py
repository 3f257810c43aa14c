"""A process that outlives ours, to end the servers that `kill -9` kept us from stopping."""

import json
import os
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path

# A shell waits, as it starts at once and takes no CPU from a launch. Each line that it reads lists all
# that is running. The pipe ends when we do, and Python starts only if the last list was not empty.
_SCRIPT = """trap '' HUP INT TERM
while read -r line; do running=$line; done
[ -z "$running" ] || exec "$0" -m orchestrator.runtimes.cleanup.reaper "$running"
"""


class _Watchdog:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._running: dict[str, dict[str, str]] = {}
        self._pipe: int | None = None
        self._shell: subprocess.Popen[bytes] | None = None

    def note(self, key: str, facts: dict[str, str] | None) -> None:
        with self._lock:
            if facts is not None:
                self._running[key] = facts
            elif self._running.pop(key, None) is None:
                return
            if self._pipe is None or self._shell is None or self._shell.poll() is not None:
                self.close()
                self._pipe = self._start()
            line = json.dumps(self._running) if self._running else ""
            with suppress(BrokenPipeError):
                os.write(self._pipe, f"{line}\n".encode())

    def close(self) -> None:
        if self._pipe is not None:
            os.close(self._pipe)
            self._pipe = None

    def _start(self) -> int:
        reading, writing = os.pipe()
        try:
            self._shell = subprocess.Popen(
                ["/bin/sh", "-c", _SCRIPT, sys.executable],
                cwd=Path(__file__).parents[3],  # finds this package, and keeps no user's folder busy
                stdin=reading,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                start_new_session=True,
            )
        finally:
            os.close(reading)
        return writing


_watchdog = _Watchdog()


def watch(key: str, **facts: str) -> None:
    """Call before the server exists. `key` is a container's name or a process's mark."""
    _watchdog.note(key, facts)


def release(key: str) -> None:
    _watchdog.note(key, None)


def _after_fork() -> None:
    """A child that kept the pipe open would hide its parent's death."""
    global _watchdog
    _watchdog.close()
    _watchdog = _Watchdog()


os.register_at_fork(after_in_child=_after_fork)
