"""The simulator as a process: its log, its limits, and the faults that outlive it."""

import os
import resource
import signal
import time
from contextlib import suppress
from pathlib import Path

_WORKER_LIFE_S = 300


def log(message: str) -> None:
    with suppress(OSError):  # a closed log is no reason to stop serving
        print(message, flush=True)


def claim_fault(once: str | None) -> bool:
    """Whether a fault may strike now. With a marker file, only the first one ever does."""
    if once is None:
        return True
    try:
        Path(once).touch(exist_ok=False)
    except FileExistsError:
        return False
    return True


def raise_open_file_limit() -> None:
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = 65_536 if hard == resource.RLIM_INFINITY else min(hard, 65_536)
    with suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, wanted), hard))


def start_stubborn_worker() -> int:
    """Like an engine's GPU worker: in the server's process group, and deaf to SIGTERM from birth."""
    previous = signal.signal(signal.SIGTERM, signal.SIG_IGN)
    pid = os.fork()
    if pid == 0:
        try:
            time.sleep(_WORKER_LIFE_S)
        finally:
            os._exit(0)
    signal.signal(signal.SIGTERM, previous)
    return pid
