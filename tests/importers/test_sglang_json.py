import json
import math

import pytest

from orchestrator.importers.formats import sglang_json, vllm_json
from tests.support.serving import document

# Model-written from the source of SGLang 1.0.1.
RUN = {
    "backend": "sglang",
    "dataset_name": "sharegpt",
    "request_rate": math.inf,
    "max_concurrency": 4,
    "random_input_len": 1024,
    "completed": 8,
    "total_input_tokens": 800,
    "output_throughput": 200.0,
    "median_e2e_latency_ms": 950.0,
    "accept_length": 2.5,
}


def test_each_line_is_a_run_and_infinity_is_no_rate():
    file = document(f"{json.dumps(RUN)}\n{json.dumps(RUN | {'request_rate': 2.0})}\n")
    first, second = sglang_json.read(file)
    assert (first.request_rate, second.request_rate, first.spec_method) == (None, 2, "unknown")
    assert (first.reported.figures["p50_e2e_ms"], first.reported.settings.input_tokens) == (950, None)
    assert first.reported.acceptance_estimated
    assert vllm_json.read(file) == []


@pytest.mark.parametrize(
    ("algorithm", "draft", "expected"),
    [
        (None, None, (None, None)),
        ("EAGLE", "m", ("mtp", 3)),
        ("EAGLE", "d", ("eagle", 3)),
        ("NGRAM", None, ("ngram", 3)),
    ],
)
def test_server_info_gives_the_method_and_k_without_the_bonus_token(algorithm, draft, expected):
    info = {
        "model_path": "m",
        "speculative_algorithm": algorithm,
        "speculative_draft_model_path": draft,
        "speculative_num_draft_tokens": 4,
    }
    (one,) = sglang_json.read(document(json.dumps(RUN | {"server_info": info})))
    assert (one.spec_method, one.spec_tokens) == expected
