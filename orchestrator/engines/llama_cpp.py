"""llama.cpp's `llama-server`."""

from collections.abc import Mapping
from typing import Any, ClassVar

from orchestrator.engines.base import Adapter, Sizing, Speculation
from orchestrator.engines.flags import Flags, as_flags

_TYPES = {
    "dspark": "draft-dspark",
    "mtp": "draft-mtp",
    "eagle3": "draft-eagle3",
    "dflash": "draft-dflash",
    "draft_model": "draft-simple",
    "ngram": "ngram-simple",  # ngram-mod would remember the last pass's answers
}
_CONTEXT_PER_SLOT = 4096
# The n-gram drafter silently drafts nothing when its match (12 by default) is longer than its draft.
_MATCH_FLAG, _MATCH = "--spec-ngram-simple-size-n", 2


class LlamaCpp(Adapter):
    title = "llama.cpp"
    methods = tuple(_TYPES)
    flag_aliases: ClassVar[Mapping[str, str]] = {
        "-np": "--parallel",
        "-c": "--ctx-size",
        "-ngl": "--n-gpu-layers",
        "--gpu-layers": "--n-gpu-layers",
        "-cram": "--cache-ram",
        "-md": "--spec-draft-model",
        "--model-draft": "--spec-draft-model",
    }
    speculation_flags = (
        "--spec-type",
        "--spec-draft-model",
        "--spec-draft-n-max",
        "--spec-ngram-simple-size-m",
    )
    model_flags = ("-m", "--model", "-hf", "--hf-repo")
    version_source = ("/props", "build_info")
    api_key_env = "LLAMA_API_KEY"
    fetches_own_weights = True  # a hub repository holds many quantisations, and only llama.cpp picks one

    def model_args(self, model: str) -> list[str]:
        return ["-m" if _is_file(model) else "-hf", model]

    def default_flags(self, sizing: Sizing, given: Flags) -> list[str]:
        # Left alone it has 4 slots, so a higher concurrency would only measure a queue.
        slots = given.number("--parallel") or sizing.peak_concurrency
        layers = "0" if sizing.gpu_count == 0 else "all"
        return as_flags({"parallel": slots, "ctx-size": slots * _CONTEXT_PER_SLOT, "n-gpu-layers": layers})

    def spec_flags(self, spec: Speculation) -> list[str]:
        args = ["--spec-type", _TYPES[spec.method], "--spec-draft-n-max", str(spec.k)]
        if spec.method == "ngram":
            args += [_MATCH_FLAG, str(min(spec.k, _MATCH)), "--spec-ngram-simple-size-m", str(spec.k)]
        else:
            args += ["--spec-draft-p-min", "0"]  # any higher, and it drafts fewer than k
        if spec.draft_model:
            args += ["-md" if _is_file(spec.draft_model) else "-hfd", spec.draft_model]
        return Flags(as_flags(spec.options), self.flag_aliases).over(args).args

    def spec_problem(self, spec: Speculation) -> str | None:
        match = Flags(self.spec_flags(spec), self.flag_aliases).number(_MATCH_FLAG) or 0
        if match > spec.k:
            return f"llama.cpp drafts nothing when {_MATCH_FLAG} ({match}) is above k ({spec.k}). Lower it."
        return None

    def needs_draft(self, method: str, model: str | None) -> bool:
        return method not in ("ngram", "mtp")

    def request_body(self, salt: str) -> dict[str, Any]:
        return {"cache_prompt": False}


def _is_file(model: str) -> bool:
    return model.startswith(("/", ".")) or model.lower().endswith(".gguf") or "/" not in model
