"""What `vllm bench serve` and the older benchmark_serving.py print."""

from orchestrator.importers.document import Document
from orchestrator.importers.measurement import Measurement
from orchestrator.importers.serving import VLLM
from orchestrator.importers.serving_console import read_blocks

TITLE = "vllm bench serve console text"


def read(document: Document) -> list[Measurement]:
    return read_blocks(document, VLLM)
