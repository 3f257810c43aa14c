import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from orchestrator.analysis.intervals import Ratio, Sample, ratio, real_differences
from tests.support.cli import ROOT

sides = st.lists(st.integers(50, 5000), min_size=2, max_size=6, unique=True)


def launches(values):
    return [Sample(launch, value) for launch, value in enumerate(values)]


@given(sides, sides)
def test_the_interval_is_welchs_on_logarithms(ours, theirs):
    found = ratio(stats.gmean(ours) / stats.gmean(theirs), launches(ours), launches(theirs))
    welch = stats.ttest_ind(np.log(ours), np.log(theirs), equal_var=False)
    assert (found.low, found.high) == pytest.approx(np.exp(welch.confidence_interval()))
    assert found.p == pytest.approx(welch.pvalue)


@given(sides, sides, st.floats(0.1, 10))
def test_swapping_the_sides_inverts_the_interval(ours, theirs, value):
    forth = ratio(value, launches(ours), launches(theirs))
    back = ratio(1 / value, launches(theirs), launches(ours))
    assert forth.low <= value <= forth.high
    assert (back.low, back.high, back.p) == pytest.approx((1 / forth.high, 1 / forth.low, forth.p))


@given(sides, sides)
def test_more_passes_of_the_same_launches_do_not_narrow_the_interval(ours, theirs):
    once, often = (ratio(1.2, launches(ours) * n, launches(theirs) * n) for n in (1, 5))
    assert often.unit == "launch"
    assert (often.low, often.high) == pytest.approx((once.low, once.high))


def test_one_sample_on_either_side_gives_no_interval():
    assert ratio(2, launches([200]), launches([99, 101])) == Ratio(2, "once", None, None, None)


@pytest.mark.parametrize(
    ("ps", "real"),
    [
        ([0.04], [True]),
        ([0.04, 0.03], [False, False]),
        ([0.04, 0.01, 0.02], [True, True, True]),
        ([0.04, 0.01, 0.03], [False, True, False]),
    ],
)
def test_holm_steps_down_and_stops_at_the_first_miss(ps, real):
    assert real_differences([Ratio(1.5, "launch", p=p) for p in ps]) == real


@given(st.lists(st.floats(0, 0.1), min_size=1, max_size=12))
def test_holm_lies_between_bonferroni_and_no_correction(ps):
    for p, real in zip(ps, real_differences([Ratio(1.5, "launch", p=p) for p in ps]), strict=True):
        assert (p <= 0.05 / len(ps)) <= real <= (p <= 0.05)


def test_intervals_cover_the_truth_and_equal_services_rarely_win():
    command = [sys.executable, ROOT / "benchmarks/verdict_statistics.py", "1000"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
