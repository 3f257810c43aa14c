"""The adapters, by the name that a service definition gives in `adapter:`."""

from orchestrator.engines.base import Adapter
from orchestrator.engines.llama_cpp import LlamaCpp
from orchestrator.engines.vllm import Vllm

ADAPTERS: dict[str, Adapter] = {"vllm": Vllm(), "llama-cpp": LlamaCpp()}
