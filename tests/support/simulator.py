"""Starts the simulated server for a test."""

import subprocess
import sys
from contextlib import contextmanager

SIMULATOR = [sys.executable, "-m", "orchestrator.simulator"]


@contextmanager
def simulated(*flags):
    """Yields the URL of a simulator on a free loopback port, once it listens (healthy or not)."""
    command = [*SIMULATOR, *map(str, flags)]
    if "--port" not in command:
        command += ["--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield _url(server)
        finally:
            server.kill()


def _url(server):
    log = []
    for line in server.stdout:
        if "listening on" in line:
            return line.split()[-1]
        log.append(line)
    raise RuntimeError(f"the simulator did not start:\n{''.join(log)}")
