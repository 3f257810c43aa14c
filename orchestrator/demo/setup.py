"""Gets this machine ready for `matrices/demo.yaml`."""

import json

from orchestrator.demo.server import llama_server
from orchestrator.demo.weights import SMALL_MODEL, gguf_model
from orchestrator.model.events import Events


def prepare_demo(events: Events) -> list[str]:
    """The `--set` overrides that point the demo's matrix at a real engine and model."""
    server = llama_server(events)
    model = gguf_model(SMALL_MODEL, events)
    # Unescaped, because YAML does not join the surrogate pairs that JSON writes for an emoji.
    return [
        f"model={json.dumps(str(model), ensure_ascii=False)}",
        f"engines.llama-cpp.command={json.dumps([str(server)], ensure_ascii=False)}",
    ]
