"""A timer wheel with 1 ms slots, so that thousands of streams share one event-loop timer."""

import asyncio
import heapq
import time
from collections.abc import Callable

# The loop's timers count whole milliseconds. The rest is slept off in naps this short, with a look at
# the sockets between them.
_NAP_S = 0.0003


class Wheel:
    """A slot fires at the latest deadline in it: never early, and on time for a lone stream."""

    def __init__(self) -> None:
        self._loop = asyncio.get_running_loop()
        self._slots: dict[int, list[Callable[[], None]]] = {}
        self._due: dict[int, float] = {}
        self._order: list[int] = []
        self._timer: asyncio.Handle | None = None
        self._awake = False

    def call_at(self, deadline: float, callback: Callable[[], None]) -> None:
        """`deadline` is on the clock of `time.monotonic`."""
        key = int(deadline * 1000)
        slot = self._slots.get(key)
        if slot is not None:
            slot.append(callback)
            if deadline > self._due[key]:
                self._due[key] = deadline
            return
        self._slots[key] = [callback]
        self._due[key] = deadline
        heapq.heappush(self._order, key)
        if self._order[0] == key:
            self._wake()

    def _wake(self) -> None:
        if self._timer is not None:
            self._timer.cancel()
            self._timer = None
        if not self._awake:
            self._awake = True
            self._loop.call_soon(self._turn)

    def _turn(self) -> None:
        """One slot a turn of the loop, which then sends what was written and reads new requests."""
        key = self._order[0]
        wait = self._due[key] - time.monotonic()
        if wait >= 0.0012:
            self._awake = False
            self._timer = self._loop.call_later(int((wait - 0.0002) * 1000) / 1000, self._wake)
            return
        if wait > 0:
            time.sleep(min(wait, _NAP_S))
        if time.monotonic() >= self._due[key]:
            heapq.heappop(self._order)
            del self._due[key]
            for callback in self._slots.pop(key):
                callback()
        self._awake = False
        if self._order:
            self._wake()
