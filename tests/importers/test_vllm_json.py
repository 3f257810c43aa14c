import json

import pytest

from orchestrator.importers.formats import sglang_json, vllm_json
from orchestrator.importers.parsing.document import open_document
from tests.support.serving import FILES, document

REAL = json.loads((FILES / "vllm_bench.json").read_text())


def read(**changes):
    return vllm_json.read(document(json.dumps(REAL | changes)))[0]


def test_a_real_result_gives_its_figures_without_the_false_peaks():
    one = read()
    assert (one.engine, one.concurrency, one.request_rate, one.model) == ("vllm", 32, None, "simulated")
    assert one.reported.figures["p50_ttft_ms"] == pytest.approx(65.26, abs=0.01)
    assert not one.reported.figures.keys() & {"peak_throughput", "peak_concurrency"}
    assert sglang_json.read(document(json.dumps(REAL))) == []


def test_acceptance_is_a_percentage_but_its_positions_are_not():
    one = read(spec_decode_acceptance_rate=0.5, spec_decode_per_position_acceptance_rates=[0.01, 0.0])
    assert one.reported.figures["acceptance_rate"] == 0.005
    assert (one.reported.acceptance_by_position, one.spec_tokens) == ([0.01, 0.0], 2)


def test_detailed_lists_give_the_longest_waits_of_the_requests_that_succeeded():
    figures = read(ttfts=[0.5, 9.0], itls=[[0.25, 2.0], [7.0]], errors=["", "reset"]).reported.figures
    assert (figures["max_ttft_ms"], figures["max_itl_ms"]) == (500, 2000)


def test_a_sweep_names_its_speculation():
    config = {"speculative-config": '{"method": "deepseek_mtp", "num_speculative_tokens": 2}'}
    runs = vllm_json.read(
        document(json.dumps([REAL | config, REAL | {"speculative_config": None}], indent=4))
    )
    assert [(one.spec_method, one.spec_tokens) for one in runs] == [("mtp", 2), (None, None)]


def test_appended_runs_keep_their_lines_and_a_damaged_value_is_noted():
    _, second = vllm_json.read(document(f"{json.dumps(REAL)}\n{json.dumps(REAL | {'duration': '1.2.3'})}"))
    assert "duration_s" not in second.reported.figures
    assert second.reported.damaged[0].startswith("line 2:")


def test_times_without_samples_are_absent():
    assert not read(mean_itl_ms=0.0, std_itl_ms=0.0).reported.figures.keys() & {"mean_itl_ms", "std_itl_ms"}


def test_every_sample_gives_its_own_throughput(samples):
    for path in (samples / "results/vllm_json").iterdir():
        (one,) = vllm_json.read(open_document(path))
        assert one.reported.figures["output_throughput"] == json.loads(path.read_text())["output_throughput"]
        assert one.reported.damaged == []
