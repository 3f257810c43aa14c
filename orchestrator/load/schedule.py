"""When each request is sent, and when sending more is pointless."""

import asyncio
from collections.abc import Callable

BURST = 16  # sends between two looks at the sockets, so that early answers are not timestamped late
FIRST_FAILURES = 5
FAILURES_IN_A_ROW = 20


class ClosedLoop:
    """Keeps `concurrency` requests in flight until `count` have been sent."""

    def __init__(self, concurrency: int, count: int, send: Callable[[int], None]) -> None:
        self.connections = min(concurrency, count)
        self._count = count
        self._send = send
        self._sent = 0
        self._in_flight = 0

    @property
    def finished(self) -> bool:
        return self._sent == self._count and not self._in_flight

    def start(self) -> None:
        for _ in range(BURST):
            if not self._send_next():
                return
        asyncio.get_running_loop().call_soon(self.start)

    def request_ended(self) -> None:
        self._in_flight -= 1
        self._send_next()

    def stop(self) -> None:
        self._count = self._sent

    def _send_next(self) -> bool:
        if self._sent == self._count or self._in_flight == self.connections:
            return False
        self._sent += 1
        self._in_flight += 1
        self._send(self._sent - 1)
        return True


class Failures:
    """Counts in the order of sending: refusals return first, so the order of ending would mislead."""

    def __init__(self, count: int) -> None:
        self._first = min(FIRST_FAILURES, count)
        self._failed: set[int] = set()

    def add(self, index: int, error: str) -> str | None:
        """Why the pass is hopeless, once it is."""
        self._failed.add(index)
        low = high = index
        while low - 1 in self._failed:
            low -= 1
        while high + 1 in self._failed:
            high += 1
        run = high - low + 1
        if low == 0 and run >= self._first:
            return f"the first {run} requests failed: {error}" if run > 1 else error
        if run >= FAILURES_IN_A_ROW:
            return f"{run} requests in a row failed: {error}"
        return None
