from hypothesis import given

from orchestrator.importers.formats import sglang_text, vllm_text
from orchestrator.importers.parsing.document import open_document
from tests.support.serving import block, document, figures, saved, savings

ROWS = {
    "Backend": "sglang",
    "Traffic request rate": "inf",
    "Max reqeuest concurrency": 2,
    "Output token throughput (tok/s)": 80.25,
    "Peak output token throughput (tok/s)": 99,
    "Peak concurrent requests": 5,
}


@given(figures, savings)
def test_figures_survive_any_way_of_saving(value, saving):
    (one,) = sglang_text.read(saved(block(ROWS | {"Median E2E Latency (ms)": value}), saving))
    assert (one.engine, one.concurrency, one.request_rate) == ("sglang", 2, None)
    assert one.reported.figures == {"output_throughput": 80.25, "peak_throughput": 99, "p50_e2e_ms": value}


def test_another_backend_names_the_engine_and_its_peak_counts_chunks():
    (one,) = sglang_text.read(document(block(ROWS | {"Backend": "vllm"})))
    assert (one.engine, one.reported.figures) == ("vllm", {"output_throughput": 80.25})


def test_each_block_of_a_mixed_log_is_read_once():
    log = document(block(ROWS) + block({"Output token throughput (tok/s)": 7}))
    assert [[one.reported.line for one in reader.read(log)] for reader in (sglang_text, vllm_text)] == [
        [1],
        [9],
    ]


def test_the_sample_is_read_and_the_redacted_one_is_not(samples):
    negative, real = (open_document(path) for path in sorted((samples / "results/sglang_text").iterdir()))
    assert sglang_text.read(negative) == vllm_text.read(negative) == []
    (one,) = sglang_text.read(real)
    assert (one.reported.figures["acceptance_length"], one.reported.figures["max_itl_ms"]) == (3.12, 58.03)
