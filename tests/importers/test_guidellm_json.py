import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from orchestrator.importers.formats.guidellm_json import read
from orchestrator.importers.parsing.document import Document, open_document

REAL = Path(__file__).parent / "files/guidellm_0.8.1.json"


def parse(*benchmarks):
    return read(Document("b.json", json.dumps({"benchmarks": benchmarks}, indent=1).encode()))


def early(strategy, **means):
    means = {"requests_per_second": 2} | means
    return {
        "args": {"strategy": strategy},
        "worker": {"backend_model": "m"},
        "request_loader": {"data": "prompt_tokens=256,output_tokens=64"},
        "request_totals": {"successful": 20, "errored": 1, "incomplete": 5},
        "metrics": {name: {"successful": {"mean": mean, "max": mean}} for name, mean in means.items()},
    }


def test_a_real_report_is_read_in_our_terms():
    [run] = read(open_document(REAL))
    figures = run.reported.figures
    assert (run.concurrency, run.model, run.reported.settings.max_tokens) == (32, "simulated", 128)
    assert figures["mean_e2e_ms"] == pytest.approx(1323, abs=1)
    assert figures["mean_tpot_ms"] == pytest.approx(10.007, abs=0.001)
    assert figures["total_output_tokens"] == 16384
    assert not {"mean_itl_ms", "peak_throughput"} & set(figures)


def test_each_strategy_of_a_sweep_gives_its_load():
    runs = parse(
        early({"type_": "synchronous"}),
        early({"type_": "concurrent", "streams": 8}),
        early({"type_": "throughput", "max_concurrency": 64}),
        early({"type_": "poisson", "rate": 2.5, "max_concurrency": 512}),
    )
    loads = [(run.concurrency, run.request_rate) for run in runs]
    assert loads == [(1, None), (8, None), (64, None), (None, 2.5)]
    assert runs[0].reported.settings.input_tokens == 256


def test_cut_off_requests_are_no_failures_and_zeros_no_latencies():
    [run] = parse(early({}, time_to_first_token_ms=0))
    assert run.reported.figures == {"request_throughput": 2, "success_count": 20, "fail_count": 1}


def test_a_damaged_value_is_left_out_with_its_line():
    text = REAL.read_text().replace('"total_sum": 16384.0', '"total_sum": "16x84"')
    [run] = read(Document("b.json", text.encode()))
    line = text[: text.index("16x84")].count("\n") + 1
    assert "total_output_tokens" not in run.reported.figures
    assert run.reported.damaged[0].startswith(f"line {line}:")


def test_a_report_by_someone_else_gives_its_own_figures(samples):
    run, *_ = read(open_document(samples / "results/guidellm/v08_report_v2.json"))
    assert (run.concurrency, run.request_rate, run.reported.damaged) == (None, 2, [])
    assert run.reported.figures["output_throughput"] == pytest.approx(3.195, abs=0.001)


@given(st.floats(0.001, 1000))
def test_seconds_become_milliseconds(seconds):
    [run] = parse(early({}, request_latency=seconds))
    assert run.reported.figures["mean_e2e_ms"] == pytest.approx(seconds * 1000)


@given(st.recursive(st.none() | st.floats() | st.text(), st.lists, max_leaves=3))
def test_garbage_never_raises(junk):
    parse(junk, early(junk, request_latency=junk) | {"start_time": junk, "request_loader": {"data": junk}})
