"""How sure a ratio is: Welch's t on the logarithms of repeated measurements."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Literal, NamedTuple

ALPHA = 0.05
# Launches differ more than passes do, so one server start cannot show a smaller difference.
TIE_WITHIN_ONE_LAUNCH = 0.03

Unit = Literal["launch", "pass", "once"]


class Sample(NamedTuple):
    launch: int
    value: float  # positive; more is better


@dataclass(frozen=True)
class Ratio:
    value: float
    unit: Unit = "once"  # what was repeated
    low: float | None = None
    high: float | None = None
    p: float | None = None  # two-sided, against a ratio of 1


def ratio(value: float, ours: Sequence[Sample], theirs: Sequence[Sample]) -> Ratio:
    """`value` is the ratio of the pooled figures; the samples give its spread."""
    unit: Unit = "launch"
    sides = [_by_launch(ours), _by_launch(theirs)]
    if min(map(len, sides)) < 2:
        unit, sides = "pass", [[math.log(one.value) for one in side] for side in (ours, theirs)]
    if min(map(len, sides)) < 2:
        return Ratio(value)
    variances = [_variance(side) / len(side) for side in sides]
    error = math.sqrt(sum(variances))
    if error < 1e-12:
        return Ratio(value, unit, value, value, float(math.isclose(value, 1)))
    freedom = error**4 / sum(part**2 / (len(side) - 1) for part, side in zip(variances, sides, strict=True))
    from scipy.special import stdtr, stdtrit  # Student's t, without the second that scipy.stats takes to load

    reach = math.exp(stdtrit(freedom, 1 - ALPHA / 2) * error)
    p = 2 * float(stdtr(freedom, -abs(math.log(value)) / error))
    return Ratio(value, unit, value / reach, value * reach, p)


def real_differences(ratios: Sequence[Ratio]) -> list[bool]:
    """Which of these are not ties, allowing for their number by Holm's method.

    A ratio measured once cannot be tested. It counts if it is large enough, and is reported as measured once.
    """
    real = [one.p is None for one in ratios]
    tested = sorted((one.p, index) for index, one in enumerate(ratios) if one.p is not None)
    for rank, (p, index) in enumerate(tested):
        if p > ALPHA / (len(tested) - rank):
            break
        real[index] = True
    return [passed and _large_enough(one) for passed, one in zip(real, ratios, strict=True)]


def _large_enough(one: Ratio) -> bool:
    return one.unit == "launch" or max(one.value, 1 / one.value) >= 1 + TIE_WITHIN_ONE_LAUNCH


def _by_launch(samples: Sequence[Sample]) -> list[float]:
    logs = defaultdict(list)
    for one in samples:
        logs[one.launch].append(math.log(one.value))
    return [fmean(values) for values in logs.values()]


def _variance(values: Sequence[float]) -> float:
    mean = fmean(values)
    return sum((value - mean) ** 2 for value in values) / (len(values) - 1)
