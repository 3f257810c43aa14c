"""The labels that vLLM's and SGLang's serving benchmarks print, and the JSON field that each stands for."""

import re

_FIELDS = {
    "backend": "backend",
    "traffic request rate": "request_rate",
    "request rate configured": "request_rate",
    "maximum request concurrency": "max_concurrency",
    "max request concurrency": "max_concurrency",
    "max reqeuest concurrency": "max_concurrency",  # as SGLang 0.4 spelled it
    "successful requests": "completed",
    "failed requests": "failed",
    "benchmark duration": "duration",
    "total input tokens": "total_input_tokens",
    "total input text tokens": "total_input_text_tokens",
    "total input vision tokens": "total_input_vision_tokens",
    "total generated tokens (retokenized)": "total_output_tokens_retokenized",
    "total generated tokens": "total_output_tokens",
    "request throughput": "request_throughput",
    "input token throughput": "input_throughput",
    "output token throughput": "output_throughput",
    "peak output token throughput": "max_output_tokens_per_s",
    "peak out token throughput": "max_output_tokens_per_s",
    "peak concurrent requests": "max_concurrent_requests",
    "total token throughput": "total_throughput",
    "concurrency": "concurrency",
    "accept length": "accept_length",
    "acceptance rate (%)": "spec_decode_acceptance_rate",
    "acceptance length": "spec_decode_acceptance_length",
    "drafts": "spec_decode_num_drafts",
    "draft tokens": "spec_decode_draft_tokens",
    "accepted tokens": "spec_decode_accepted_tokens",
}
_BY_LETTERS = {label.replace(" ", ""): field for label, field in _FIELDS.items()}
_NAMED = "|".join(re.escape(label).replace(r"\ ", r"\s*") for label in _FIELDS)
_UNIT = r"\s*\((?:s|req/s|tok/s|rps)\)"
_TIME = r"(?:mean|median|std|min|max|p[\d.]{1,6})\s+(?:ttft|tpot|itl|e2el|e2e\s+latency)\s*\(ms\)"
LABEL = rf"(?<![a-z])(?:(?:{_NAMED})(?:{_UNIT})?|{_TIME}|position\s+\d{{1,3}})"


def field_of(label: str) -> str:
    """For a text that matches LABEL."""
    label = re.sub(_UNIT, "", label.casefold())
    return _BY_LETTERS.get("".join(label.split())) or "_".join(re.findall(r"[\w.]+", label))
