"""Which launch a free lane takes next."""

from collections import Counter, defaultdict
from collections.abc import Iterable

from orchestrator.runner.order import Turn


class Rota:
    """Keeps to the order given, but a service has one launch at a time, and goes round the lanes."""

    def __init__(self, turns: Iterable[Turn], lanes: int) -> None:
        self.waiting = list(turns)
        self.running: dict[int, Turn] = {}
        self.lanes = set(range(lanes))
        self._visits: dict[str, Counter[int]] = defaultdict(Counter)
        self._failed_on: dict[str, int] = {}  # by service, until it has been tried elsewhere

    def visited(self, service: str, lane: int) -> None:
        self._visits[service][lane] += 1

    def take(self, lane: int) -> Turn | None:
        if lane in self.running or lane not in self.lanes:
            return None
        seen = {turn.service for turn in self.running.values()}
        for turn in self.waiting:
            if turn.service not in seen and lane in self._due_lanes(turn.service):
                self.waiting.remove(turn)
                self.running[lane] = turn
                self.visited(turn.service, lane)
                return turn
            seen.add(turn.service)
        return None

    def started_well(self, lane: int) -> int | None:
        """Ends the lane's turn. Returns a lane that is now closed, as the same launch had failed there."""
        broken = self._failed_on.pop(self.running.pop(lane).service, None)
        if broken not in self.lanes - {lane} or broken is None:
            return None
        self.lanes.remove(broken)
        return broken

    def move(self, lane: int) -> bool:
        """Ends a turn that failed, and says whether it gets a second try on another lane.

        Otherwise a lane with a bad GPU, being always free, would fail one service after another.
        """
        turn = self.running.pop(lane)
        if self._failed_on.pop(turn.service, None) is not None or not self.lanes - {lane}:
            return False
        self._failed_on[turn.service] = lane
        self.waiting.insert(0, turn)
        return True

    def drop(self, lane: int) -> None:
        """Ends a turn that says nothing of its lane."""
        self._failed_on.pop(self.running.pop(lane).service, None)

    def _due_lanes(self, service: str) -> set[int]:
        lanes = self.lanes - {self._failed_on.get(service)} or self.lanes
        fewest = min(self._visits[service][lane] for lane in lanes)
        return {lane for lane in lanes if self._visits[service][lane] == fewest}
