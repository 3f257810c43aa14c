import pytest

from tests.support.cli import orchestrate, read_json, rows, run_matrix, simulated_engine
from tests.support.simulator import simulated

VALIDITY = {"spec-inactive", "k-mismatch", "server-queueing", "cache-warm", "gpu-shared"}
DRAFTER = {"method": "eagle3", "draft_model": "some/draft"}
# 41 tokens are the first and exactly 10 fully accepted steps at k=3.
WORKLOAD = {"num_prompts": 6, "max_tokens": 41}


def raised(row):
    return VALIDITY & set(row["warnings"])


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    flags = {
        "perfect": ["--sim-accept", 1],
        "off": ["--sim-real-k", 0],
        "short": ["--sim-real-k", 2],
        "refused": ["--sim-accept", 0, "--sim-step-ms", 1],
        "silent": ["--sim-no-metrics", "--sim-accept", 1],
        "narrow": ["--max-num-seqs", 1, "--sim-step-ms", 10],
        "warm": ["--sim-ignore-salt"],
    }
    engines = {name: simulated_engine(*args, spec_methods=["eagle3"]) for name, args in flags.items()}
    out = run_matrix(
        tmp_path_factory.mktemp("acceptance"),
        engines={"healthy": simulated_engine(), **engines},
        spec_methods=["none", DRAFTER],
        baseline="healthy-nospec",
        workload=WORKLOAD,
        repeats=2,
    )
    found = {name.removesuffix("-eagle3-st3"): row for (name, _), row in rows(out).items()}
    return found, (out / "report.md").read_text()


def test_each_fault_raises_its_own_warning_and_a_healthy_service_none(run):
    assert {name: raised(row) for name, row in run[0].items() if raised(row)} == {
        "off": {"spec-inactive"},
        "refused": {"spec-inactive"},
        "short": {"k-mismatch"},
        "narrow": {"server-queueing"},
        "warm": {"cache-warm"},
    }
    assert "speculation did not run" in run[1]
    assert "speculation ran, but nothing was accepted" in run[1]


def test_counts_pool_the_passes_and_leave_out_the_warm_up(run):
    row = run[0]["perfect"]
    assert (row["drafts"], row["drafted_tokens"], row["accepted_tokens"]) == (120, 360, 360)
    assert (row["acceptance_rate"], row["acceptance_length"], row["tokens_per_step"]) == (1, 4, 4)
    assert (row["acceptance_by_position"], row["acceptance_estimated"]) == ([1, 1, 1], False)
    assert sum(one["requests"] for one in row["by_category"].values()) == 12
    assert run[0]["short"]["drafted_k"] == 2
    assert run[0]["healthy-nospec"]["acceptance_length"] is None


def test_the_speedup_splits_into_tokens_a_step_and_step_cost(run):
    row = run[0]["perfect"]
    assert row["decode_speedup"] == pytest.approx(4 / row["step_cost"])
    assert row["break_even_length"] == pytest.approx(max(1, row["step_cost"]))
    assert "## Why it won or lost" in run[1]
    assert "charts/acceptance_concurrency.png" in run[1]


def test_without_counters_the_length_is_an_estimate_and_the_rate_unknown(run):
    row = run[0]["silent"]
    assert (row["acceptance_length"], row["acceptance_estimated"], row["acceptance_rate"]) == (4, True, None)
    assert "≈4.00" in run[1]


@pytest.mark.parametrize(
    ("flags", "length"),
    [([], None), (["--speculative-config", '{"num_speculative_tokens": 3}', "--sim-accept", 1], 4)],
)
def test_bench_reports_acceptance_without_the_baseline_parts(tmp_path, flags, length):
    out = tmp_path / "out"
    with simulated(*flags) as url:
        sizes = ["--concurrency", 2, "--num-prompts", 6, "--max-tokens", 41, "--repeats", 2]
        orchestrate("bench", url, *sizes, "--out", out)
    [row] = read_json(out / "summary.json")
    assert (row["acceptance_length"], raised(row)) == (length, set())
    report = (out / "report.md").read_text()
    assert ("## Acceptance" in report) == bool(length)
    assert "step cost" not in report
