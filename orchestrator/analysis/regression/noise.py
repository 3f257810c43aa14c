"""How large a shift of a cell's log score the noise between nights can explain."""

import math
from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean

ALPHA = 0.01  # of an unchanged night raising an alarm in any cell
NOISE_FLOOR = 0.02
_MIN_NIGHTS, _MIN_FREEDOM = 4, 5  # with less, the floor applies
_FLOOR_FREEDOM = 10  # what the floor adds to the little that was measured
_NOISY_CELL_P = 0.005
_NOISY_CELL_FREEDOM = 4  # at least; with 1 or 2, not even a collapse would show
_NOISY_PASSES = 2  # times the pooled noise


@dataclass(frozen=True)
class Series:
    """One cell. Values are logarithms of a score, and errors are standard errors from a night's passes."""

    service: str
    new: float
    earlier: Mapping[int, float]  # by night
    new_error: float = 0.0
    earlier_error: float = 0.0

    @property
    def shift(self) -> float:
        return self.new - fmean(self.earlier.values())

    @property
    def freedom(self) -> int:
        return len(self.earlier) - 1

    @property
    def residuals(self) -> dict[int, float]:
        mean = fmean(self.earlier.values())
        return {night: value - mean for night, value in self.earlier.items()}

    @property
    def variance(self) -> float:
        return sum(one**2 for one in self.residuals.values()) / self.freedom if self.freedom else 0.0


@dataclass(frozen=True)
class Limits:
    noise: float
    assumed: bool
    reach: list[float]  # for each series, the shift beyond which noise is no explanation


def limits(cells: Sequence[Series]) -> Limits:
    from scipy.special import stdtrit

    pool = _pool(cells)
    variance, freedom = _pooled(pool), _freedom(pool)
    assumed = len({night for cell in pool for night in cell.earlier}) < _MIN_NIGHTS or freedom < _MIN_FREEDOM
    if assumed:
        variance, freedom = max(variance, NOISE_FLOOR**2), freedom + _FLOOR_FREEDOM if pool else math.inf
    reach = []
    for cell in cells:
        own = max(variance, cell.variance)
        apart = cell.variance > variance and cell not in pool
        sure = max(cell.freedom, _NOISY_CELL_FREEDOM) if apart else freedom
        new, old = (_with_passes(own, error) for error in (cell.new_error, cell.earlier_error))
        reach.append(float(stdtrit(sure, 1 - ALPHA / len(cells))) * math.sqrt(new + old / len(cell.earlier)))
    return Limits(math.sqrt(variance), assumed, reach)


def _with_passes(variance: float, error: float) -> float:
    """A night counts its own scatter only where that is far larger: a few passes estimate it badly."""
    return error**2 if error**2 > _NOISY_PASSES**2 * variance else variance


def _pooled(cells: Sequence[Series]) -> float:
    freedom = sum(cell.freedom for cell in cells)
    return sum(cell.variance * cell.freedom for cell in cells) / freedom if freedom else 0.0


def _pool(cells: Sequence[Series]) -> list[Series]:
    """Without the cells that an F test finds noisier than the rest, which would blunt every other test."""
    from scipy.special import fdtri

    pool = sorted((cell for cell in cells if cell.freedom), key=lambda cell: cell.variance)
    while len(pool) > 1:
        *rest, worst = pool
        bound = fdtri(worst.freedom, sum(cell.freedom for cell in rest), 1 - _NOISY_CELL_P)
        if worst.variance <= bound * _pooled(rest):
            break
        pool = rest
    return pool


def _freedom(cells: Sequence[Series]) -> float:
    """Satterthwaite's count. Cells that move together, by night or by server start, count as one."""
    points = [(night, cell.service, value) for cell in cells for night, value in cell.residuals.items()]
    if not points:
        return 0.0
    by_night, nights = _explained([(night, value) for night, _, value in points])
    by_start, starts = _explained([((night, service), value) for night, service, value in points])
    total = sum(value**2 for *_, value in points)
    most, of_starts = len(points) - len(cells), starts - len({cell.service for cell in cells})
    parts = [
        (by_night, nights - 1),
        (by_start - by_night, of_starts - (nights - 1)),
        (total - by_start, most - of_starts),
    ]
    spread = sum(squares**2 / max(freedom, 1) for squares, freedom in parts)
    return min(most, total**2 / spread) if spread else most


def _explained(points: Sequence[tuple[Hashable, float]]) -> tuple[float, int]:
    """The sum of squares of the groups' means, and the number of groups."""
    groups = defaultdict(list)
    for key, value in points:
        groups[key].append(value)
    return sum(sum(values) ** 2 / len(values) for values in groups.values()), len(groups)
