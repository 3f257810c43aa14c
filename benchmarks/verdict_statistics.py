"""How often the intervals and the verdict are right, on simulated runs of 3 launches with a known truth.

Usage: python benchmarks/verdict_statistics.py [TRIALS]
"""

import sys
from typing import NamedTuple

import numpy as np
from scipy import stats

from orchestrator.analysis.comparison import Group
from orchestrator.analysis.figures import Figures, PassFigures, Totals
from orchestrator.analysis.recommend import recommend
from orchestrator.analysis.result import Result
from orchestrator.analysis.score import speedup
from orchestrator.model.cell import Cell, Load
from orchestrator.model.service import Service

LAUNCHES, PASSES, TOKENS = 3, 3, 10_000
SPEEDUP, EQUAL_SERVICES, SEED = 1.3, 10, 1
LOAD = Load(concurrency=1)
CELL = Cell(service="any", load=LOAD, planned_passes=0)


class Noise(NamedTuple):
    """Standard deviations of the logarithm of throughput."""

    launches: float
    passes: float


# The baseline's noise, then that of the others.
CASES = {
    "equal noise": (Noise(0.03, 0.01), Noise(0.03, 0.01)),
    "noisier services": (Noise(0.02, 0.01), Noise(0.05, 0.03)),
    "noisier baseline": (Noise(0.05, 0.03), Noise(0.02, 0.01)),
}


def draw(rng: np.random.Generator, level: float, noise: Noise) -> np.ndarray:
    """Throughputs by launch and pass."""
    logs = rng.normal(0, noise.launches, (LAUNCHES, 1)) + rng.normal(0, noise.passes, (LAUNCHES, PASSES))
    return np.asarray(level * np.exp(logs))


def result(rates: np.ndarray, k: int = 0, baseline: Result | None = None) -> Result:
    service = Service(
        name=f"k{k}", engine="any", spec_method="ngram" if k else None, spec_tokens=k or None, baseline="k0"
    )
    passes = [
        PassFigures(launch, Totals(1, 0, TOKENS / rate, output_tokens=TOKENS))
        for launch, own in enumerate(rates.tolist())
        for rate in own
    ]
    pooled = rates.size / float(np.sum(1 / rates))
    made = Result(service, CELL, Figures(metrics={"output_throughput": pooled}, passes=passes))
    made.baseline = baseline or made
    return made


def intervals(trials: int, plain: Noise, drafting: Noise) -> tuple[float, float]:
    """The share of intervals that cover the truth, and the greatest width as a multiple of Welch's."""
    rng = np.random.default_rng(SEED)
    pairs = np.array([(draw(rng, 100 * SPEEDUP, drafting), draw(rng, 100, plain)) for _ in range(trials)])
    found = [speedup(result(ours, 3, result(theirs))) for ours, theirs in pairs]
    low, high = np.array([(one.low, one.high) for one in found if one]).T
    by_launch = np.log(pairs).mean(axis=3)
    welch = stats.ttest_ind(by_launch[:, 0], by_launch[:, 1], axis=1, equal_var=False).confidence_interval()
    covered = (low <= SPEEDUP) & (high >= SPEEDUP)
    return float(covered.mean()), float(np.max(np.log(high / low) / (welch.high - welch.low)))


def false_wins(trials: int, plain: Noise, drafting: Noise) -> float:
    """The share of runs in which a service that equals the baseline is recommended over it."""
    rng = np.random.default_rng(SEED)
    wins = 0
    for _ in range(trials):
        baseline = result(draw(rng, 100, plain))
        others = [result(draw(rng, 100, drafting), k + 1, baseline) for k in range(EQUAL_SERVICES)]
        wins += recommend(Group("default", LOAD, [baseline, *others]), {}).outcome == "deploy"
    return wins / trials


def main() -> int:
    trials = int(sys.argv[1]) if len(sys.argv) > 1 else 10_000
    print(f"{trials:,} trials. Wanted: coverage at least 93%, no wider than Welch, false wins at most 5.5%.")
    passed = True
    for name, noises in CASES.items():
        (coverage, width), wins = intervals(trials, *noises), false_wins(trials, *noises)
        print(f"{name}: coverage {coverage:.2%}, width {width:.4f} × Welch's, false wins {wins:.2%}")
        passed &= coverage >= 0.93 and width <= 1 + 1e-6 and wins <= 0.055
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
