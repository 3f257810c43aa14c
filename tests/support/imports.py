"""Small result files, and an import of them."""

import json

import orchestrator
from orchestrator.importers.cells.labels import read_labels
from orchestrator.importers.importing import import_results
from orchestrator.model.events import Events


def result(throughput, concurrency=4, prompts=100, **more):
    """As `vllm bench serve --save-result` writes it."""
    duration = prompts * 200 / throughput
    return {
        "backend": "vllm",
        "model_id": "some/model",
        "num_prompts": prompts,
        "request_rate": "inf",
        "max_concurrency": concurrency,
        "duration": duration,
        "completed": prompts,
        "total_input_tokens": prompts * 50,
        "total_output_tokens": prompts * 200,
        "request_throughput": prompts / duration,
        "output_throughput": throughput,
        "mean_ttft_ms": 30.0,
    } | more


def save(path, *results, encoding="utf-8"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("\n".join(map(json.dumps, results)), encoding=encoding)
    return path


def imported(out, *paths, method=None, k=None):
    """Without the report, whose charts take seconds."""
    import_results(list(map(str, paths)), out, read_labels(None, method, k), Events())
    return orchestrator.load_run(out).summary
