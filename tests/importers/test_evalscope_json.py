import json
import shutil
from pathlib import Path

from hypothesis import given
from hypothesis import strategies as st

from orchestrator.importers.formats import evalscope_json
from orchestrator.importers.parsing.document import Document, open_document

FILES = Path(__file__).parent / "files/evalscope"
OLD = {
    "Time taken for tests (s)": 20.5,
    "Number of concurrency": 4,
    "Total requests": 10,
    "Average latency (s)": 2.5,
    "Average time to first token (s)": 0.125,
    "Average time per output token (s)": -1,
}


def read(summary):
    return evalscope_json.read(Document("old.json", json.dumps(summary, indent=4).encode()))


def test_a_real_summary_takes_percentiles_and_arguments_from_beside_it():
    [one] = evalscope_json.read(open_document(FILES / "benchmark_summary.json"))
    expected = {"output_throughput": 665.3793, "mean_e2e_ms": 191.4, "p99_ttft_ms": 14.8776}
    assert expected.items() <= one.reported.figures.items()
    assert not {"input_throughput", "acceptance_rate"} & one.reported.figures.keys()
    assert (one.concurrency, one.model, one.reported.settings.max_tokens) == (2, "simulated", 64)


def test_a_broken_file_beside_it_is_named_and_left_out(tmp_path):
    shutil.copy(FILES / "benchmark_summary.json", tmp_path)
    (tmp_path / "benchmark_percentile.json").write_text('[{"Percentiles": "50%", ')
    [one] = evalscope_json.read(open_document(tmp_path / "benchmark_summary.json"))
    assert "benchmark_percentile.json" in one.reported.damaged[0]


def test_an_old_summary_is_in_seconds_and_its_minus_one_is_absent():
    [one] = read(OLD)
    assert one.reported.figures == {"duration_s": 20.5, "mean_e2e_ms": 2500, "mean_ttft_ms": 125}
    assert one.reported.damaged == []


def test_without_streaming_there_is_no_ttft():
    [one] = read(OLD | {"Average time to first token (s)": 2.5})
    assert "mean_ttft_ms" not in one.reported.figures


def test_its_other_files_are_not_summaries():
    for name in ("sweep_console.txt", "benchmark_args.json", "benchmark_percentile.json"):
        assert evalscope_json.read(open_document(FILES / name)) == []


@given(st.sampled_from(list(OLD)), st.none() | st.floats() | st.text() | st.lists(st.integers()))
def test_no_value_makes_it_raise(label, value):
    assert len(read(OLD | {label: value})) == 1
