"""Watches a client from outside: its processes by psutil, and its progress by the server's counters."""

import subprocess
import time
from contextlib import suppress
from dataclasses import dataclass

import psutil

from loadgen.job import Job
from loadgen.server import Server

_POLL_S = 0.025
_RESCAN_S = 1.0  # finding children reads all of /proc, which is too dear for every poll
_LIMIT_S = 240


@dataclass(frozen=True)
class Observed:
    cpu_us_a_chunk: float
    first_request_s: float
    peak_rss_mb: float
    server_ttft_ms: float
    requests: int
    chunks: int


class _Tree:
    """A process and its descendants. One that has ended keeps the CPU time last seen."""

    def __init__(self, pid: int) -> None:
        self._root = psutil.Process(pid)
        self._members = [self._root]
        self._cpu_s: dict[int, float] = {}
        self._scanned = 0.0
        self.peak_rss = 0

    def rescan(self) -> None:
        self._scanned = time.monotonic()
        with suppress(psutil.NoSuchProcess):
            self._members = [self._root, *self._root.children(recursive=True)]

    def sample(self) -> float:
        """Returns the CPU seconds so far."""
        if time.monotonic() - self._scanned > _RESCAN_S:
            self.rescan()
        rss = 0
        for member in self._members:
            with suppress(psutil.NoSuchProcess):
                times = member.cpu_times()
                self._cpu_s[member.pid] = times.user + times.system
                rss += member.memory_info().rss
        self.peak_rss = max(self.peak_rss, rss)
        return sum(self._cpu_s.values())

    def kill(self) -> None:
        for member in self._members:
            with suppress(psutil.NoSuchProcess):
                member.kill()


def watch(client: subprocess.Popen[bytes], started: float, server: Server, job: Job) -> Observed:
    """CPU and chunks are both counted between the first and the last poll that found the load under way."""
    tree = _Tree(client.pid)
    first_request_s = None
    cpu_at: dict[int, float] = {}  # by chunks sent; the first reading, so that an idle tail adds nothing
    try:
        while client.poll() is None:
            elapsed = time.monotonic() - started
            if elapsed > _LIMIT_S:
                raise TimeoutError(f"it still ran after {_LIMIT_S} s")
            stats = server.stats()
            if stats["requests"] and first_request_s is None:
                first_request_s = time.monotonic() - started
                tree.rescan()
            cpu_s = tree.sample()
            if stats["requests"] and stats["tokens_sent"] < job.chunks:
                cpu_at.setdefault(stats["tokens_sent"], cpu_s)
            time.sleep(_POLL_S)
    finally:
        tree.kill()
    if first_request_s is None or len(cpu_at) < 2:
        raise ChildProcessError(f"it exited with status {client.returncode} and no load to measure")
    first, last, stats = min(cpu_at), max(cpu_at), server.stats()
    return Observed(
        cpu_us_a_chunk=1e6 * (cpu_at[last] - cpu_at[first]) / (last - first),
        first_request_s=first_request_s,
        peak_rss_mb=tree.peak_rss / 1e6,
        server_ttft_ms=stats["mean_ttft_ms"],
        requests=stats["requests"],
        chunks=stats["tokens_sent"],
    )
