"""Keeps the client's own delay small, and measures what is left."""

import asyncio
import gc
import threading
import time
from array import array
from collections.abc import Iterator
from contextlib import contextmanager

from orchestrator.model.cell import ClientStats

PROBE_S = 0.01

_lock = threading.Lock()
_pauses = 0
_was_enabled = False


@contextmanager
def collector_paused() -> Iterator[None]:
    """The garbage collector is one switch for all threads, so the last pass to end turns it back on."""
    global _pauses, _was_enabled
    with _lock:
        if not _pauses:
            _was_enabled = gc.isenabled()
            gc.disable()
        _pauses += 1
    try:
        yield
    finally:
        with _lock:
            _pauses -= 1
            if not _pauses and _was_enabled:
                gc.enable()


class LagProbe:
    """A timer runs as late as a waiting chunk is read. The loop's clock has steps of 1 ms."""

    def __init__(self) -> None:
        self._loop = asyncio.get_running_loop()
        self._lags_ms = array("d")
        self._began = time.perf_counter()
        self._cpu_began = time.thread_time()
        self._arm()

    def stop(self) -> ClientStats:
        self._timer.cancel()
        share = min(1.0, (time.thread_time() - self._cpu_began) / (time.perf_counter() - self._began))
        lags = sorted(self._lags_ms)
        if not lags:
            return ClientStats(cpu_share=share)
        return ClientStats(
            lag_mean_ms=sum(lags) / len(lags),
            lag_p99_ms=lags[round(0.99 * (len(lags) - 1))],
            lag_max_ms=lags[-1],
            cpu_share=share,
        )

    def _arm(self) -> None:
        self._due = time.perf_counter() + PROBE_S
        self._timer = self._loop.call_later(PROBE_S, self._fire)

    def _fire(self) -> None:
        lag = max(0.0, time.perf_counter() - self._due)
        # A long pause stands for every probe that it kept from running.
        self._lags_ms.extend((lag - missed * PROBE_S) * 1000 for missed in range(int(lag / PROBE_S) + 1))
        self._arm()
