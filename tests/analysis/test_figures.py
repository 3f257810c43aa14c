import statistics

import pytest
from hypothesis import given
from hypothesis import strategies as st

from orchestrator.analysis import figures as analysis
from orchestrator.model.cell import Load, Pass
from orchestrator.model.request import Ints, Request
from tests.support.runs import request


def measure(passes, **load):
    return analysis.measure(passes, Load(**load))


def a_pass(requests, duration_s=1.0, launch=1):
    return Pass(launch=launch, duration_s=duration_s, requests_file="records"), requests


def test_latencies_follow_vllm_bench_serve():
    requests = [request(40, (10, 20), output_tokens=7), request(60, (), output_tokens=1)]
    metrics = measure([a_pass(requests)]).metrics
    assert metrics["mean_ttft_ms"] == 50
    assert metrics["p99_ttft_ms"] == pytest.approx(59.8)
    assert metrics["mean_e2e_ms"] == 65
    assert metrics["mean_tpot_ms"] == 5  # an answer of one token has none


def test_throughput_is_a_sum_over_a_sum_and_each_pass_is_kept():
    figures = measure([a_pass([request()], 1), a_pass([request()], 4, launch=2)])
    assert figures.metrics["output_throughput"] == 40
    assert [(one.launch, one.output_throughput) for one in figures.passes] == [(1, 100), (2, 25)]


def test_failed_requests_cost_time_but_add_no_tokens_or_latency():
    figures = measure([a_pass([request()]), a_pass([request(9000, error="cut off")])])
    assert (figures.totals.output_tokens, figures.totals.fail_count) == (100, 1)
    assert (figures.metrics["output_throughput"], figures.metrics["p99_ttft_ms"]) == (50, 40)


def test_a_total_with_an_unknown_part_is_unknown():
    figures = measure([a_pass([request(), request(input_tokens=None)]), a_pass([request()], None)])
    assert figures.totals.input_tokens is None
    assert figures.totals.duration_s is None
    assert "output_throughput" not in figures.metrics


@pytest.mark.parametrize("passes", [[], [a_pass([request(error="refused")])], [(Pass(duration_s=1), [])]])
def test_nothing_answered_gives_no_figures(passes):
    figures = measure(passes)
    assert (figures.metrics, figures.totals.output_tokens) == ({}, None)


def test_an_empty_answer_has_no_latency():
    empty = Request(prompt_id="p", start_s=0, end_s=1, output_tokens=0)
    assert measure([a_pass([empty, request()])]).metrics["mean_ttft_ms"] == 40


def test_tokens_of_the_first_chunk_are_not_decode_speed():
    metrics = measure([a_pass([request(40, (10, 30), 9, chunk_tokens=Ints([5, 2, 2]))])]).metrics
    assert (metrics["mean_tpot_ms"], metrics["p50_decode_speed"], metrics["tokens_per_chunk"]) == (10, 100, 3)
    assert (metrics["min_itl_ms"], metrics["std_itl_ms"], metrics["p75_itl_ms"]) == (10, 10, 25)
    assert "mean_tpot_ms" not in measure([a_pass([request(40, (), 9)])]).metrics


def test_steady_and_peak_throughput_count_tokens_and_leave_out_the_drain():
    requests = [request(100, [100] * 9, 30) for _ in range(3)] + [request(100, [100] * 99, 300)]
    metrics = measure([a_pass(requests, 10)], concurrency=4).metrics
    assert (metrics["output_throughput"], metrics["steady_throughput"]) == (39, 120)
    assert (metrics["peak_throughput"], metrics["peak_concurrency"], metrics["mean_concurrency"]) == (
        108,
        4,
        1.3,
    )
    assert "steady_throughput" not in measure([a_pass(requests, 10)], concurrency=5).metrics


def test_at_a_rate_the_wait_in_the_client_is_reported():
    requests = [request(start_s=index / 10, waited_s=0.5) for index in range(100)]
    metrics = measure([a_pass(requests, 10)], request_rate=10).metrics
    assert (metrics["p50_wait_ms"], metrics["p50_e2e_from_arrival_ms"]) == (500, 560)
    assert metrics["steady_throughput"] == pytest.approx(1000, rel=0.02)


@given(st.lists(st.lists(st.integers(1, 10_000), min_size=1, max_size=8), min_size=1, max_size=4))
def test_pooled_statistics_are_those_of_all_requests(passes):
    metrics = measure(a_pass([request(ttft) for ttft in one]) for one in passes).metrics
    every = [ttft for one in passes for ttft in one]
    assert metrics["mean_ttft_ms"] == pytest.approx(statistics.mean(every))
    assert metrics["p50_ttft_ms"] == pytest.approx(statistics.median(every))
    assert metrics["request_throughput"] == pytest.approx(len(every) / len(passes))
