"""How long a run has left, from the passes so far."""

from collections import defaultdict
from collections.abc import Sequence
from statistics import fmean

from orchestrator.model.cell import Cell, Load


class Estimate:
    """A pass at concurrency 1 can take fifty times one at 64, so each load is timed by itself."""

    def __init__(self, cells: Sequence[Cell] = ()) -> None:
        self._left = {cell.name: cell.planned_passes - len(cell.kept_passes) for cell in cells}
        self._kinds = {cell.name: (cell.workload, cell.load) for cell in cells}
        self._seconds: dict[tuple[str, Load], list[float]] = defaultdict(list)
        self.total = sum(self._left.values())
        self.done = 0

    def finished(self, cell: Cell, seconds: float) -> None:
        """`seconds` runs from the end of the pass before, so it includes any server start and warm-up."""
        self._seconds[self._kinds[cell.name]].append(seconds)
        self._left[cell.name] = max(0, self._left[cell.name] - 1)
        self.done += 1

    def drop(self, cell: Cell) -> None:
        self._left[cell.name] = 0

    def seconds_left(self) -> float | None:
        means = {kind: fmean(seconds) for kind, seconds in self._seconds.items()}
        if not means:
            return None
        unseen = min(means.values())  # loads rise, and a higher one is seldom slower
        return sum(left * means.get(self._kinds[name], unseen) for name, left in self._left.items())


def spoken(seconds: float) -> str:
    minutes = round(seconds / 60)
    if seconds < 90:
        return f"{seconds:.0f} s"
    return f"{minutes} min" if minutes < 60 else f"{minutes // 60} h {minutes % 60:02} min"
