import pytest
from hypothesis import given
from hypothesis import strategies as st

from orchestrator.importers.formats import sglang_json, sglang_table, sglang_text, vllm_json, vllm_text
from orchestrator.importers.parsing.document import Document, open_document
from tests.support.serving import FILES, block, document, figures, saved, savings

REAL = (FILES / "vllm_bench.txt").read_text()
SPEED = {"Successful requests": 8, "Output token throughput (tok/s)": "90.50"}


def test_a_real_log_gives_its_figures_and_only_the_lengths_of_its_dataset():
    (one,) = vllm_text.read(document(REAL))
    settings = one.reported.settings
    assert (one.concurrency, one.model, one.reported.figures["output_throughput"]) == (
        32,
        "simulated",
        3050.48,
    )
    assert (settings.input_tokens, settings.max_tokens, settings.endpoint) == (None, 128, "chat")
    assert sglang_text.read(document(REAL)) == []


def test_an_old_block_takes_its_load_from_the_lines_above_and_passes_it_to_no_other():
    above = "Traffic request rate: 2.5\nMaximum request concurrency: 4\n"
    runs = vllm_text.read(document(above + block(SPEED) * 2))
    assert [(one.request_rate, one.concurrency) for one in runs] == [(2.5, 4), (None, None)]


def test_an_echoed_command_gives_settings_but_not_its_variables():
    command = "$ vllm bench serve --model m \\\n --max-concurrency $C --random-input-len=64\n"
    (one,) = vllm_text.read(document(command + block(SPEED)))
    assert (one.model, one.concurrency, one.reported.settings.input_tokens) == ("m", None, 64)
    assert one.reported.damaged == []


def test_a_value_that_is_cut_off_is_left_out():
    (one,) = vllm_text.read(document(REAL[: REAL.index("65.29") + 1]))
    assert "mean_ttft_ms" not in one.reported.figures
    assert "cut off" in one.reported.damaged[0]


@given(figures, savings)
def test_figures_survive_any_way_of_saving(value, saving):
    rows = SPEED | {"P99 E2EL (ms)": value, "Acceptance rate (%)": 50, "  Position 0": 75, "  Position 1": 25}
    (one,) = vllm_text.read(saved(block(rows), saving))
    expected = {"success_count": 8, "output_throughput": 90.5, "p99_e2e_ms": value, "acceptance_rate": 0.5}
    assert (one.reported.figures, one.reported.acceptance_by_position) == (expected, [0.75, 0.25])


@given(st.binary(), st.integers(0, 1500))
def test_garbage_never_raises(garbage, at):
    raw = REAL[-1500:].encode()
    for reader in (vllm_text, vllm_json, sglang_text, sglang_json, sglang_table):
        assert reader.read(Document("result", garbage)) == []
        reader.read(Document("result", raw[:at] + garbage + raw[at:]))


@pytest.mark.parametrize(
    ("name", "ttft", "k"),
    [
        ("gpustack_qwen3_8b_baseline", 27.7, None),
        ("gpustack_qwen3_8b_eagle3", 50.7, None),
        ("recipes_glm5_mtp", 13395.44, 3),
    ],
)
def test_every_sample_gives_its_own_figures(samples, name, ttft, k):
    (one,) = vllm_text.read(open_document(samples / f"results/vllm_text/{name}.txt"))
    assert (one.reported.figures["mean_ttft_ms"], one.spec_tokens, one.reported.damaged) == (ttft, k, [])
