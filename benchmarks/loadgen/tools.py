"""Each client's command line, and where its result files hold the figures that we compare."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from loadgen.job import MODEL, TOKENIZER

OURS = "orchestrate"


@dataclass(frozen=True)
class Reported:
    """What a client says of its own run."""

    throughput: float
    mean_ttft_ms: float
    median_ttft_ms: float
    tpot_ms: float
    succeeded: int
    warnings: tuple[str, ...] = ()


@dataclass(frozen=True)
class Tool:
    """`arguments` is split into words before its fields are filled. It runs in its result folder."""

    distribution: str
    prompt_key: str
    arguments: str
    read: Callable[[Path], Reported]
    offline: bool = True


def _load(folder: Path, name: str) -> Any:
    for path in folder.rglob(name):
        return json.loads(path.read_text())
    raise FileNotFoundError(f"it wrote no {name}")


def _read_ours(folder: Path) -> Reported:
    (row,) = _load(folder, "summary.json")
    keys = ("output_throughput", "mean_ttft_ms", "p50_ttft_ms", "mean_tpot_ms", "success_count")
    throughput, mean, median, tpot, succeeded = (row[key] for key in keys)
    if not succeeded:
        raise ValueError(row["error"])
    return Reported(throughput, mean, median, tpot, succeeded, tuple(row["warnings"]))


def _read_vllm(folder: Path) -> Reported:
    result = _load(folder, "result.json")
    keys = ("output_throughput", "mean_ttft_ms", "median_ttft_ms", "mean_tpot_ms", "completed")
    return Reported(*(result[key] for key in keys))


def _read_aiperf(folder: Path) -> Reported:
    result = _load(folder, "profile_export_aiperf.json")
    return Reported(
        throughput=result["output_token_throughput"]["avg"],
        mean_ttft_ms=result["time_to_first_token"]["avg"],
        median_ttft_ms=result["time_to_first_token"]["p50"],
        tpot_ms=result["inter_token_latency"]["avg"],
        succeeded=int(result["request_count"]["avg"]),
    )


def _read_guidellm(folder: Path) -> Reported:
    metrics = _load(folder, "benchmarks.json")["benchmarks"][0]["metrics"]
    return Reported(
        throughput=metrics["output_tokens_per_second"]["successful"]["mean"],
        mean_ttft_ms=metrics["time_to_first_token_ms"]["successful"]["mean"],
        median_ttft_ms=metrics["time_to_first_token_ms"]["successful"]["median"],
        tpot_ms=metrics["inter_token_latency_ms"]["successful"]["mean"],  # its "TPOT" includes TTFT
        succeeded=metrics["request_totals"]["successful"],
    )


def _read_evalscope(folder: Path) -> Reported:
    summary = _load(folder, "benchmark_summary.json")
    percentiles = {row["Percentiles"]: row for row in _load(folder, "benchmark_percentile.json")}
    return Reported(
        throughput=summary["Output Throughput (tok/s)"],
        mean_ttft_ms=summary["Avg TTFT (ms)"],
        median_ttft_ms=percentiles["50%"]["TTFT (ms)"],
        tpot_ms=summary["Avg TPOT (ms)"],
        succeeded=summary["Success Requests"],
    )


TOOLS = {
    OURS: Tool(
        "spec-orchestrator",
        "prompt",
        f"bench {{url}} --model {MODEL} --concurrency {{concurrency}} --dataset {{prompts}} "
        "--num-prompts {requests} --max-tokens {tokens} --repeats 1 --warmup 0 --out run",
        _read_ours,
    ),
    "vllm": Tool(
        "vllm",
        "prompt",
        "bench serve --backend openai-chat --endpoint /v1/chat/completions --base-url {url} "
        f"--model {MODEL} --tokenizer {{tokenizer}} --dataset-name custom --dataset-path {{prompts}} "
        "--skip-chat-template --custom-output-len {tokens} --num-prompts {requests} "
        "--max-concurrency {concurrency} --disable-tqdm --save-result --result-filename result.json",
        _read_vllm,
    ),
    "aiperf": Tool(
        "aiperf",
        "text",
        f"profile --model {MODEL} --url {{url}} --endpoint-type chat --streaming --tokenizer {TOKENIZER} "
        "--input-file {prompts} --custom-dataset-type single_turn "
        "--extra-inputs max_completion_tokens:{tokens} --concurrency {concurrency} "
        "--request-count {requests} --use-server-token-count --no-gpu-telemetry --no-server-metrics "
        "--ui-type none",
        _read_aiperf,
        offline=False,  # offline, it takes neither a tokenizer folder nor a partly cached model
    ),
    "guidellm": Tool(
        "guidellm",
        "prompt",
        f"run --backend kind=openai_http,target={{url}},model={MODEL},"
        "request_format=/v1/chat/completions,max_tokens={tokens} "
        "--profile kind=concurrent,streams={concurrency} --constraint kind=max_requests,count={requests} "
        "--tokenizer kind=huggingface_auto,model={tokenizer} --data kind=json_file,path={prompts} "
        "--disable-progress",
        _read_guidellm,
    ),
    "evalscope": Tool(
        "evalscope",
        "question",
        f"perf --model {MODEL} --api openai --url {{url}}/v1/chat/completions --tokenizer-path {{tokenizer}} "
        "--dataset openqa --data-source local --dataset-path {prompts} --max-tokens {tokens} "
        "--number {requests} --parallel {concurrency} --stream --no-test-connection",
        _read_evalscope,
    ),
}
