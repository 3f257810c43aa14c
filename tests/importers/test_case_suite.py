import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from orchestrator.importers.formats import case_suite
from orchestrator.importers.parsing.document import Document, open_document


def test_the_pasted_suite_gives_its_two_cases(samples):
    alone, loaded = case_suite.read(open_document(next(samples.glob("user/001_*"))))
    assert (alone.concurrency, loaded.concurrency) == (1, 100)
    figures = loaded.reported.figures
    expected = {
        "mean_ttft_ms": 67.07,
        "mean_e2e_ms": 25637.3,
        "mean_decode_speed": 38.95,
        "keep_rate": 0.6782,
    }
    assert {key: figures[key] for key in expected} == pytest.approx(expected, rel=1e-3)
    assert not figures.keys() & {"duration_s", "output_throughput"}


@given(st.integers(1, 10**6), st.sampled_from(["\n", "\n|\n|\n", " |\r\n| "]))
def test_only_the_loaded_requests_that_succeeded_count_however_it_was_pasted(ttft, between):
    requests = [
        {"batch": "baseline", "ttft_ms": 1, "decode_speed_tok_s": 90},
        {"batch": "concurrent", "ttft_ms": ttft, "decode_speed_tok_s": 40, "error": ""},
        {"batch": "concurrent", "ttft_ms": 7, "error": "timeout"},
    ]
    suite = {"results": [{"case_id": "load", "raw_data": {"concurrency": 2, "results": requests}}]}
    text = "20 lines\nJSON\n" + json.dumps(suite, indent=1).replace("\n", between)
    (one,) = case_suite.read(Document("s", text.encode()))
    keys = ("mean_ttft_ms", "p50_tpot_ms", "success_count", "fail_count")
    assert [one.reported.figures[key] for key in keys] == [ttft, 25, 1, 1]
