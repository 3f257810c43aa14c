from hypothesis import given
from hypothesis import strategies as st

from orchestrator.importers.formats import sglang_table, sglang_text, vllm_text
from orchestrator.importers.parsing.document import open_document
from tests.support.serving import document, figures, saved, savings

HEADINGS = [
    "Benchmark Duration",
    "Total generated tokens",
    "Total generated tokens (retokenized)",
    "Output token throughput(tok/s)",
    "Concurrency",
    "P99 TTFT (ms)",
]
KEYS = [
    "duration_s",
    "total_output_tokens",
    "total_retokenized_tokens",
    "output_throughput",
    "mean_concurrency",
    "p99_ttft_ms",
]


def table(*rows, separator=" "):
    lines = [separator.join(map(str, row)) for row in (HEADINGS, *rows)]
    return "\n".join(["Number of prompts: 10", "Random_input_length: 64", *lines])


@given(st.lists(figures, min_size=6, max_size=6), st.sampled_from([" ", "  ", "\t", ";", ","]), savings)
def test_figures_survive_any_way_of_saving(row, separator, saving):
    (one,) = sglang_table.read(saved(table(row, separator=separator), saving))
    assert one.reported.figures == dict(zip(KEYS, row, strict=True))
    assert (one.concurrency, one.reported.settings.input_tokens) == (None, 64)


def test_a_short_row_is_not_shifted():
    _, short = sglang_table.read(document(table(range(1, 7), range(1, 6))))
    assert short.reported.figures == {}
    assert short.reported.damaged[0].startswith("line 5: the row has 5 cells under 6")


def test_the_pasted_sample_gives_four_runs_and_one_damaged_cell(samples):
    file = open_document(next((samples / "user").glob("004_*")))
    runs = [one.reported for one in sglang_table.read(file)]
    assert [run.settings.input_tokens for run in runs] == [128, 128, 32, 512]
    assert [len(run.figures) for run in runs] == [26, 25, 26, 26]
    assert "77.89163.52" in runs[1].damaged[0]
    assert runs[1].figures["p99_itl_ms"] == 163.52
    assert sglang_text.read(file) == vllm_text.read(file) == []


def test_a_row_under_unreadable_headings_is_noted():
    good = table(range(1, 7))
    _, lost = sglang_table.read(document(f"{good}\n{good.replace('Concurrency', 'Load factor')}"))
    assert lost.reported.figures == {}
    assert lost.reported.damaged[0].startswith("line 8:")
