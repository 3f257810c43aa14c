"""The verdict on synthetic runs whose right answer is known."""

import pytest

from orchestrator.analysis.verdict import decide
from orchestrator.model.cell import Drafts, ServerStats
from orchestrator.model.run import Slo
from orchestrator.model.service import Traits
from orchestrator.report.build import analyse, conclude
from tests.support.runs import RunBuilder, request, waves

OFF, K3, K5 = "vllm-nospec", "vllm-ngram-st3", "vllm-ngram-st5"
SCHEDULE = "num_speculative_tokens_per_batch_size"


def trio(path, **info):
    made = RunBuilder(path, **info)
    made.service(gpu_count=2)
    for k in (3, 5):
        made.service(method="ngram", k=k, gpu_count=2, traits=Traits(schedule_option=SCHEDULE))
    return made


@pytest.fixture
def run(tmp_path):
    return trio(tmp_path)


def outcome(run):
    comparison = analyse(run.run)
    return conclude(run.run, comparison, decide(comparison))


def only(run):
    verdict = outcome(run).verdict
    (one,) = verdict["recommendations"]
    return one, " ".join(verdict["text"])


def repeated(run, service, rates, launches=False):
    cell = run.cell(service)
    for n, rate in enumerate(rates, 1):
        run.add_pass(cell, [request()], 100 / rate, **{"launch" if launches else "repeat": n})


def sweep(run, loads, rates):
    for service, own in rates.items():
        for load, rate in zip(loads, own, strict=True):
            run.measured(service, rate, load)
    return outcome(run).verdict


def saying(text):
    requests = [request(text=text) for _ in range(4)]
    for n, one in enumerate(requests):
        one.prompt_id = str(n)
    return requests


def stalling():
    return [*waves(1, 5), request(start_s=1, gaps_ms=(10, 5000, 10))]


def test_one_sample_names_the_leader_as_measured_once_and_the_tie_goes_to_the_smaller_k(run):
    rates = {
        OFF: (144.6, 1364, 1804),
        K3: (254.4, 1992, 3508),
        K5: (257.2, 1862, 2210),
        run.service(method="ngram", k=7): (251.6, 1772, 2219),
        run.service("main"): (138.3, 1181, 1642),
    }
    verdict = sweep(run, (1, 16, 64), rates)
    low, middle, high = verdict["recommendations"]
    assert [one["service"] for one in (low, middle, high)] == [K3] * 3
    assert (low["leader"], low["tied_with"], high["tied_with"]) == (K5, [K5, "vllm-ngram-st7"], [])
    assert (low["unit"], low["speedup_low"], low["speedup_high"]) == ("once", None, None)
    assert f"At concurrency 1, {K5} leads by 1.1%, measured once: a tie" in verdict["text"][-1]
    assert verdict["schedules"] == verdict["break_even"] == []


@pytest.mark.parametrize(("launches", "unit", "winner"), [(False, "pass", OFF), (True, "launch", K3)])
def test_two_percent_is_a_tie_unless_it_holds_over_launches(run, launches, unit, winner):
    repeated(run, OFF, (99.9, 100, 100.1), launches)
    repeated(run, K3, (101.9, 102, 102.1), launches)
    one, _ = only(run)
    assert (one["service"], one["unit"], one["leader"]) == (winner, unit, K3)


def test_a_noisy_lead_leaves_speculation_off_and_is_flagged_unstable(run):
    repeated(run, OFF, (99, 100, 101))
    repeated(run, K3, (90, 115, 140))
    one, text = only(run)
    assert (one["outcome"], one["tied_with"]) == ("speculation-off", [K3])
    assert "may be noise" in text
    assert [row["service"] for row in outcome(run).rows if "unstable" in row["warnings"]] == [K3]


@pytest.mark.parametrize(
    ("rates", "winner", "tied"), [((149, 156, 163), K3, [K5]), ((179, 180, 181), K5, [])]
)
def test_a_larger_k_must_be_shown_to_be_better(run, rates, winner, tied):
    for service, own in {OFF: (99, 100, 101), K3: (149, 150, 151), K5: rates}.items():
        repeated(run, service, own, launches=True)
    one, _ = only(run)
    assert (one["service"], one["tied_with"]) == (winner, tied)
    assert 1 < one["speedup_low"] < one["speedup"] < one["speedup_high"]


@pytest.mark.parametrize("reason", ["text diverges", "speculation inactive", "failed"])
def test_the_fastest_cannot_win_if_it_is_unsound(run, reason):
    run.measured(OFF, 100, requests=saying("a" * 100))
    run.measured(K3, 150, requests=saying("a" * 100))
    cell = run.cell(K5, error="it died" if reason == "failed" else None)
    server = ServerStats(drafts=Drafts(drafts=0) if reason == "speculation inactive" else None)
    run.add_pass(cell, saying(("b" if reason == "text diverges" else "a") * 100), 1.0, server=server)
    one, _ = only(run)
    assert (one["service"], one["ruled_out"]) == (K3, {K5: reason})


def test_sampled_text_is_not_checked(run):
    run.measured(OFF, 100, requests=saying("a" * 100))
    run.measured(K3, 150, requests=saying("b" * 100))
    with run.run.editing_info() as info:
        info.workloads["default"].temperature = 0.7
    (check,) = outcome(run).verdict["text_checks"]
    assert (check["status"], check["why_not"]) == ("not checked", "the temperature is above 0")


def test_a_failed_baseline_leaves_only_that_loads_speedup_unknown(run):
    run.measured(OFF, 100)
    run.cell(OFF, 8, error="it died")
    verdict = sweep(run, (1, 8), {K3: (150, 600)})
    assert [one["speedup"] for one in verdict["recommendations"]] == [pytest.approx(1.5), None]
    assert "1.50×" in " ".join(verdict["text"])
    assert "its speedup is unknown" in " ".join(verdict["text"])


@pytest.mark.parametrize("slo", [None, Slo(e2e_ms=1000)])
def test_a_stalled_baseline_makes_it_inconclusive(tmp_path, slo):
    run = trio(tmp_path, slo=slo)
    run.measured(OFF, 100, requests=stalling())
    run.measured(K3, 150)
    one, text = only(run)
    assert (one["outcome"], one["service"]) == ("inconclusive", None)
    assert f"{OFF} include a stall" in text


def test_a_sweep_gives_the_break_even_the_best_single_setting_and_a_schedule(run):
    verdict = sweep(run, (1, 4, 64), {OFF: (100, 400, 1000), K3: (160, 500, 800), K5: (200, 440, 500)})
    assert [one["service"] for one in verdict["recommendations"]] == [K5, K3, OFF]
    assert {one["service"]: one["estimate"] for one in verdict["break_even"]}[K3] == pytest.approx(16)
    (single,), (schedule,) = verdict["best_single"], verdict["schedules"]
    assert single["service"] == K3
    assert [one["loss"] for one in single["losses"]] == pytest.approx([0.2, 0, 0.2])
    assert (schedule[SCHEDULE], schedule["measured"]) == ([(1, 1, 5), (2, 4, 3), (5, 64, 0)], False)


def test_the_break_even_is_found_past_a_load_that_is_a_tie(run):
    (found,) = sweep(run, (1, 8, 64), {OFF: (100, 500, 1000), K3: (150, 505, 700)})["break_even"]
    assert (found["ahead_at"]["concurrency"], found["behind_at"]["concurrency"]) == (8, 64)


def test_at_a_request_rate_latency_decides(run):
    for service, ttft in {OFF: 180, K3: 130, K5: 80}.items():
        run.measured(service, 100, rate=2, requests=[request(ttft_ms=ttft)])
    one, text = only(run)
    assert (one["service"], one["speedup"], one["latency_speedup"]) == (K5, 1, pytest.approx(2))
    assert "2.00× as fast" in text


def test_failed_requests_miss_the_slo_and_capacity_is_given_per_gpu(tmp_path):
    run = trio(tmp_path, slo=Slo(ttft_ms=100))
    run.add_pass(run.cell(OFF, 4), [request()] * 10, 2.0)
    run.add_pass(run.cell(OFF, 8), [request()] * 8 + [request(error="refused")] * 2, 1.0)
    run.add_pass(run.cell(K3, 4), [request(ttft_ms=200)] * 10, 1.0)
    run.add_pass(run.cell(K3, 8), [request(ttft_ms=200)] * 10, 1.0)
    found = outcome(run)
    failing = next(row for row in found.rows if (row["service"], row["concurrency"]) == (OFF, 8))
    assert (failing["slo_attainment"], failing["goodput"], failing["meets_slo"]) == (0.8, 8, False)
    keys = ("concurrency", "goodput", "goodput_per_gpu", "load_per_gpu")
    capacity = {one["service"]: [one[key] for key in keys] for one in found.verdict["capacity"]}
    assert capacity == {OFF: [4, 5, 2.5, 2], K3: [None] * 4}
    assert found.verdict["recommendations"][0]["ruled_out"] == {K3: "misses the SLO"}
    assert "No service that could be deployed meets the SLO" in " ".join(found.headline)


def test_a_run_cut_short_after_its_baseline_does_not_advise_against_speculation(run):
    run.measured(OFF, 100)
    run.cell(K3, skipped="stopped by its time budget")
    one, text = only(run)
    assert (one["outcome"], one["service"]) == ("inconclusive", None)
    assert "no speculative service was measured" in text


def test_a_server_of_unknown_setting_is_not_recommended(tmp_path):
    run = RunBuilder(tmp_path, kind="bench")
    run.measured(run.service(name="server", method="unknown", baseline=None), 100)
    assert only(run)[0]["outcome"] == "no-comparison"
