import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from orchestrator.importers.formats.aiperf_json import read
from orchestrator.importers.parsing.document import Document, open_document

REAL = Path(__file__).parent / "files/aiperf_0.13.0.json"
RATE = {"request_throughput": {"unit": "requests/sec", "avg": 2}}


def parse(export):
    return read(Document("a.json", json.dumps(export, indent=1).encode()))


def test_a_real_export_is_read_in_our_terms():
    [run] = read(open_document(REAL))
    figures = run.reported.figures
    assert (run.concurrency, run.model, run.reported.settings.num_prompts) == (32, "simulated", 128)
    assert (figures["success_count"], figures["fail_count"]) == (128, 0)
    assert figures["max_tpot_ms"] == pytest.approx(10.939, abs=0.001)
    assert figures["max_itl_ms"] == pytest.approx(101.967, abs=0.001)


def test_the_early_layout_is_read_with_its_errors():
    records = {"ttft": {"unit": "ns", "avg": 3e7}}
    [run] = parse({"records": records, "error_summary": [{"count": 2}, {"count": 1}]})
    assert run.reported.figures == pytest.approx({"mean_ttft_ms": 30, "fail_count": 3})


def test_genai_perf_is_named_and_its_failures_are_unknown():
    [run] = parse(RATE | {"input_config": {"perf_analyzer": {"stimulus": {"concurrency": 4}}}})
    assert (run.reported.tool, run.concurrency) == ("genai-perf", 4)
    assert "fail_count" not in run.reported.figures


def test_the_warm_up_is_not_the_load():
    phases = [{"kind": "warmup", "concurrency": 1}, {"kind": "profiling", "rate": 5}]
    [run] = parse(RATE | {"input_config": {"phases": phases}})
    assert (run.concurrency, run.request_rate) == (None, 5)


def test_an_unknown_unit_is_never_guessed():
    [run] = parse(RATE | {"request_latency": {"unit": "ticks", "avg": 5}})
    assert run.reported.figures == {"request_throughput": 2}
    assert run.reported.damaged[0].startswith("line 6: request_latency")


def test_an_export_by_someone_else_gives_its_own_figures(samples):
    [run] = read(open_document(samples / "results/aiperf/2025_11_qwen_c1.json"))
    assert (run.concurrency, run.model, run.reported.damaged) == (1, "Qwen/Qwen3-0.6B", [])
    assert run.reported.figures["output_throughput"] == pytest.approx(50.082, abs=0.001)


@given(st.floats(0.001, 1e6), st.sampled_from([("ns", 1e6), ("us", 1e3), ("ms", 1), ("sec", 1e-3)]))
def test_a_latency_is_converted_by_its_unit(ms, unit):
    [run] = parse({"request_latency": {"unit": unit[0], "avg": ms * unit[1]}})
    assert run.reported.figures["mean_e2e_ms"] == pytest.approx(ms)


@given(st.recursive(st.none() | st.floats() | st.text(), st.lists, max_leaves=3))
def test_garbage_never_raises(junk):
    parse(RATE | {"ttft": {"unit": "ms", "avg": junk}, "error_summary": junk, "input_config": junk})
