"""A fresh simulated server of known timing."""

import http.client
import json
import re
import subprocess
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any

from loadgen.job import MODEL, STEP_MS, TTFT_MS


class Server:
    def __init__(self, port: int) -> None:
        self.url = f"http://127.0.0.1:{port}"
        self._connection = http.client.HTTPConnection("127.0.0.1", port, timeout=60)

    def stats(self) -> Any:
        self._connection.request("GET", "/sim/stats")
        return json.load(self._connection.getresponse())

    def close(self) -> None:
        self._connection.close()


@contextmanager
def simulated_server() -> Iterator[Server]:
    flags = f"--port 0 --sim-ttft-ms {TTFT_MS} --sim-step-ms {STEP_MS} --sim-load-cost 0".split()
    command = [sys.executable, "-m", "orchestrator.simulator", MODEL, *flags]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            with closing(Server(_port(process))) as server:
                yield server
        finally:
            process.terminate()


def _port(process: subprocess.Popen[str]) -> int:
    for line in process.stdout or ():
        if match := re.search(r"listening on .*:(\d+)$", line):
            return int(match[1])
    raise RuntimeError("the simulated server did not start")
